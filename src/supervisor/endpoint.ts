import { errorText } from "../common/errors.ts";
import { MAX_MESSAGE_BYTES } from "../link/peer.ts";
import { chunksOf } from "../link/wire.ts";
import type { Uplink } from "./uplink.ts";

const failure = (status: number, message: string): Response =>
  Response.json({ type: "error", error: { type: "api_error", message } }, { status });

async function relayModel(uplink: Uplink, request: Request, path: string): Promise<Response> {
  const params = { method: request.method, path, headers: request.headers.toJSON() };
  const options = { body: await request.bytes(), signal: request.signal };
  const { head, stream } = await uplink.ask((peer) => peer.open("model", params, options), request.signal);
  return new Response(chunksOf(stream) as unknown as ReadableStream, head);
}

async function relayTool(uplink: Uplink, request: Request): Promise<Response> {
  const { signal } = request;
  if (request.method === "GET") return Response.json(await uplink.ask((peer) => peer.call("listTools", null), signal));
  const { name, input } = (await request.json()) as { name: string; input: unknown };
  const call = { id: crypto.randomUUID(), name, input };
  return Response.json(await uplink.ask((peer) => peer.call("callTool", call, signal), signal));
}

/**
 * Serves the model and the tools on the sandbox's loopback. The token is also the agent's placeholder key; it keeps
 * out other users of the machine where that loopback is the host's.
 */
export function startEndpoint(uplink: Uplink): { url: string; token: string } {
  const token = `lazy-placeholder-${crypto.randomUUID()}`;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    maxRequestBodySize: MAX_MESSAGE_BYTES,
    error: (error) => failure(502, errorText(error)),
    fetch(request) {
      const key = request.headers.get("x-api-key") ?? request.headers.get("authorization")?.replace("Bearer ", "");
      if (key !== token) return failure(401, "this endpoint takes only the task's placeholder key");
      const { pathname, search } = new URL(request.url);
      return pathname === "/lazy/tools" ? relayTool(uplink, request) : relayModel(uplink, request, pathname + search);
    },
  });
  return { url: server.url.origin, token };
}
