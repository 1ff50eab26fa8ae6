import type { Vendor } from "../agents/harness.ts";
import type { Credential, Route } from "../secrets/keyring.ts";

const MODEL_LIST = /^GET \/v1\/models(\/\w[\w.:@-]*)?$/;

/** The same key can also read the account's files, batches and stored responses, so all else stays closed. */
const MODEL_PATHS: Record<Vendor, RegExp[]> = {
  anthropic: [/^POST \/v1\/messages(\/count_tokens)?$/, MODEL_LIST],
  openai: [/^POST \/v1\/(responses(\/compact|\/input_tokens)?|chat\/completions)$/, MODEL_LIST],
  cursor: [],
};

const QUERY_NAMES = ["beta", "client_version", "limit", "after_id", "before_id"];

/** Only known headers pass: gateways have some that send a request, key and all, on to another host. */
const HEADER_NAMES =
  /^(accept|content-(type|encoding)|user-agent|originator|version|openai-beta|(session|thread|conversation)[-_]id|x-app|x-client-request-id|(anthropic|x-(anthropic|claude|stainless|codex|openai|oai|responsesapi))-[\w-]+)$/;

const OAUTH_BETA = "oauth-2025-04-20";

/** The endpoint's URL for what the task asked, or undefined if that is no model request. */
export function upstreamUrl({ vendor, endpoint }: Route, method: string, target: string): URL | undefined {
  const [path = "", query] = target.split("?", 2);
  if (!MODEL_PATHS[vendor].some((pattern) => pattern.test(`${method} ${path}`))) return undefined;
  const url = new URL(endpoint);
  const base = url.pathname.replace(/\/+$/, "");
  // An OpenAI base URL includes the version, whatever it is called; an Anthropic one does not.
  const hasVersion = vendor === "openai" ? base !== "" : base.endsWith("/v1");
  url.pathname = base + (hasVersion ? path.slice("/v1".length) : path);
  for (const [name, value] of new URLSearchParams(query)) {
    if (QUERY_NAMES.includes(name) && !url.searchParams.has(name)) url.searchParams.set(name, value);
  }
  return url;
}

/** The task's harmless headers, with the real credential in place of the placeholder. */
export function upstreamHeaders(route: Route, asked: Record<string, string>, credential: Credential): Headers {
  // A compressor would hold streamed tokens back.
  const headers = new Headers({ "accept-encoding": "identity" });
  for (const [name, value] of Object.entries(asked)) {
    if (HEADER_NAMES.test(name.toLowerCase()) && /^[\t -~]*$/.test(value)) headers.set(name, value);
  }
  for (const [name, value] of Object.entries(credential.headers)) headers.set(name, value);
  if (route.kind === "oauth" && !headers.get("anthropic-beta")?.includes(OAUTH_BETA)) {
    headers.append("anthropic-beta", OAUTH_BETA);
  }
  return headers;
}
