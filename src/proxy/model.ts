import { errorCode, errorData, errorText } from "../common/errors.ts";
import type { Credential, Route } from "../secrets/keyring.ts";
import { mask } from "../secrets/mask.ts";
import { upstreamHeaders, upstreamUrl } from "./model-request.ts";
import { usageLimitReset } from "./usage-limit.ts";

const MAX_ERROR_BYTES = 1024 * 1024;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** These describe the connection, or the body before `fetch` decoded it, or belong to the user's session. */
const DROPPED_HEADERS =
  /^(connection|keep-alive|transfer-encoding|te|trailer|upgrade|http2-settings|proxy-.*|content-(length|encoding)|set-cookie|location|alt-svc)$/;

const ERROR_TYPES: Record<number, string> = { 401: "authentication_error", 404: "not_found_error" };

export interface ModelRequest {
  method: string;
  /** With its query, as the task asked it of the loopback base URL. */
  path: string;
  headers: Record<string, string>;
  body: Uint8Array;
  signal: AbortSignal;
}

export interface ModelObserver {
  /** `resetsAt` is in epoch milliseconds. */
  onUsageLimit(resetsAt: number): void;
}

/** An error in the shape that both vendors' clients read and show. */
export function modelError(status: number, message: string, retry: boolean = false): Response {
  const error = { type: ERROR_TYPES[status] ?? "api_error", message: `lazy: ${message}` };
  return Response.json({ type: "error", error }, { status, headers: { "x-should-retry": `${retry}` } });
}

async function readErrorBody(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    // Cutting it could leave half a key unmasked.
    if (size > MAX_ERROR_BYTES) return "lazy: the endpoint's error was too large to pass on";
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

async function relay(response: Response, secrets: string[], observer: ModelObserver): Promise<Response> {
  const { status } = response;
  const headers = new Headers();
  for (const [name, value] of response.headers) {
    if (!DROPPED_HEADERS.test(name)) headers.append(name, mask(value, secrets));
  }
  if (response.ok) return new Response(response.body, { status, headers });
  const body = await readErrorBody(response);
  const resetsAt = status === 429 ? usageLimitReset(headers, body) : undefined;
  if (resetsAt) {
    headers.set("x-should-retry", "false");
    observer.onUsageLimit(resetsAt);
  }
  return new Response(mask(body, secrets), { status, headers });
}

function unreachable(url: URL, error: unknown, secrets: string[]): Response {
  // Bun's messages quote the URL, whose path, query or user name may be a credential too.
  const cause = errorCode(error) ?? mask(errorData(error).message, [...secrets, url.href]);
  if (/CERT|SIGNATURE|ISSUER/.test(cause)) {
    const advice = "For a private authority, export NODE_EXTRA_CA_CERTS, then run `lazy daemon restart`.";
    return modelError(502, `the certificate of ${url.origin} is not trusted (${cause}). ${advice}`);
  }
  return modelError(502, `cannot reach the model at ${url.origin} (${cause})`, true);
}

/** Passes one request of a task on to its model, with the real credential. Every failure is a response. */
export async function forwardModel(route: Route, request: ModelRequest, observer: ModelObserver): Promise<Response> {
  const { method, signal } = request;
  const url = upstreamUrl(route, method, request.path);
  if (!url) return modelError(404, "only model requests are forwarded");
  // Told this, a client that tries WebSocket first falls back to HTTP at once.
  if (request.headers.upgrade) return modelError(426, "WebSocket is not forwarded");
  let credential: Credential;
  try {
    credential = await route.credential();
  } catch (error) {
    return modelError(401, errorText(error));
  }
  try {
    const response = await fetch(url, {
      method,
      headers: upstreamHeaders(route, request.headers, credential),
      body: method === "POST" ? (request.body as Uint8Array<ArrayBuffer>) : undefined,
      signal,
      redirect: "manual",
      // A model may think for longer than Bun's five minutes; the turn's watchdog decides.
      timeout: false,
      // Otherwise Bun follows the proxy variables, even for a model on this machine.
      proxy: LOOPBACK.test(url.hostname) ? false : undefined,
    });
    if (response.status < 300 || response.status >= 400) return await relay(response, credential.secrets, observer);
    await response.body?.cancel();
    return modelError(502, `${url.origin} answered with a redirect, which a key never follows. Use the final URL.`);
  } catch (error) {
    return unreachable(url, error, credential.secrets);
  }
}
