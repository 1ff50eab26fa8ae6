import { expect, test } from "bun:test";
import { join } from "node:path";
import { forwardModel } from "../../src/proxy/model.ts";
import { Keyring } from "../../src/secrets/keyring.ts";
import { scratchProject, writeChatGptLogin } from "../support/credentials.ts";
import { scratchDir, sealedEnv } from "../support/scratch.ts";
import { serve } from "../support/servers.ts";

const KEY = "dummy-real-key-0123456789";
const project = scratchProject();

async function proxyFor(env, vendor = "anthropic", owner = project) {
  const keyring = new Keyring(owner);
  keyring.remember(env);
  const route = await keyring.route(vendor, { harness: "codex" });
  const limits = [];
  const ask = (path, { method = "POST", headers = {}, signal = new AbortController().signal } = {}) =>
    forwardModel(
      route,
      { method, path, headers, body: Buffer.from("{}"), signal },
      { onUsageLimit: (at) => limits.push(at) },
    );
  return { ask, limits };
}
const anthropic = (url) => proxyFor({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url });

test("swaps the placeholder for the key, and passes only harmless headers", async () => {
  const model = serve(() => new Response("ok", { headers: { "set-cookie": "a=b", "request-id": "r1" } }));
  const { ask } = await anthropic(`${model.url}/prefix/`);
  const response = await ask("/v1/messages?beta=true&api_base=elsewhere", {
    headers: {
      ":authority": "elsewhere.test",
      host: "elsewhere.test",
      "x-forwarded-host": "elsewhere.test",
      "content-length": "99",
      "x-api-key": "placeholder",
      authorization: "Bearer placeholder",
      "anthropic-version": "2023-06-01",
      "anthropic-beta": "a\r\nb: c",
    },
  });
  expect([await response.text(), response.headers.get("request-id"), response.headers.has("set-cookie")]).toEqual([
    "ok",
    "r1",
    false,
  ]);
  const headers = { "x-api-key": KEY, "anthropic-version": "2023-06-01" };
  expect(model.seen).toMatchObject([{ path: "/prefix/v1/messages?beta=true", body: "{}", headers }]);
  expect(JSON.stringify(model.seen)).not.toMatch(/placeholder|elsewhere|beta":/);
});

test("forwards model requests and nothing else", async () => {
  const [model, other] = [serve(() => new Response()), serve(() => new Response())];
  const { ask } = await anthropic(model.url);
  const paths = ["/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/messages\n", "/v1/responses", ""];
  for (const path of [...paths, `${other.url}/v1/messages`, `//127.0.0.1:${other.port}/v1/messages`]) {
    expect((await ask(path)).status).toBe(404);
  }
  for (const path of ["/v1/messages", "/v1/models/..", "/v1/models/%2e%2e", "/v1/models/a/../../files"]) {
    expect((await ask(path, { method: "GET" })).status).toBe(404);
  }
  expect([...model.seen, ...other.seen]).toEqual([]);
  expect((await ask("/v1/models/claude-5.1", { method: "GET" })).status).toBe(200);
});

test.each([
  ["", "/v1/responses"],
  ["/v1", "/v1/responses"],
  ["/openai/v2/?api-version=1", "/openai/v2/responses?api-version=1"],
])("an OpenAI base URL that ends in '%s'", async (suffix, path) => {
  const model = serve(() => new Response());
  await (await proxyFor({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: model.url + suffix }, "openai")).ask("/v1/responses");
  expect(model.seen).toMatchObject([{ path, headers: { authorization: `Bearer ${KEY}` } }]);
});

test("streams as bytes arrive, and hangs up when the task does", async () => {
  const hungUp = Promise.withResolvers();
  const model = serve(
    () => new Response(new ReadableStream({ start: (out) => out.enqueue("first"), cancel: hungUp.resolve })),
  );
  const stop = new AbortController();
  const response = await (await anthropic(model.url)).ask("/v1/messages", { signal: stop.signal });
  expect(Buffer.from((await response.body.getReader().read()).value).toString()).toBe("first");
  stop.abort();
  await hungUp.promise;
});

test.each([200, 401])("a compressed %d arrives decoded, and says so", async (status) => {
  const model = serve(() => new Response(Bun.gzipSync("text"), { status, headers: { "content-encoding": "gzip" } }));
  const response = await (await anthropic(model.url)).ask("/v1/messages");
  expect([response.status, await response.text(), response.headers.has("content-encoding")]).toEqual([
    status,
    "text",
    false,
  ]);
});

test("the key neither follows a redirect nor comes back in an error", async () => {
  const other = serve(() => new Response());
  const moved = await (await anthropic(serve(() => Response.redirect(other.url, 307)).url)).ask("/v1/messages");
  expect([moved.status, moved.headers.has("location"), other.seen]).toEqual([502, false, []]);

  const model = serve(() => Response.json({ error: `bad key ${KEY}` }, { status: 401, headers: { "x-got": KEY } }));
  const response = await (await anthropic(model.url)).ask("/v1/messages");
  expect([await response.json(), response.headers.get("x-got")]).toEqual([{ error: "bad key [secret]" }, "[secret]"]);
});

test("an endpoint that hangs up gives an error that names it", async () => {
  using rude = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: (socket) => void socket.end() } });
  const response = await (await anthropic(`http://127.0.0.1:${rude.port}/private-path`)).ask("/v1/messages");
  const { error } = await response.json();
  expect([response.status, error.type]).toEqual([502, "api_error"]);
  expect(error.message).toStartWith(`lazy: cannot reach the model at http://127.0.0.1:${rude.port} (`);
});

test("tells a Claude subscription's usage limit from a rate limit", async () => {
  const reset = Math.floor(Date.now() / 1000) + 3600;
  let status = "allowed";
  const headers = () => ({
    "anthropic-ratelimit-unified-status": status,
    "anthropic-ratelimit-unified-reset": `${reset}`,
  });
  const model = serve(() => new Response("{}", { status: 429, headers: headers() }));
  const { ask, limits } = await proxyFor({ CLAUDE_CODE_OAUTH_TOKEN: KEY, ANTHROPIC_BASE_URL: model.url });
  await ask("/v1/messages", { headers: { "anthropic-beta": "other" } });
  expect(model.seen[0].headers["anthropic-beta"]).toBe("other, oauth-2025-04-20");
  status = "rejected";
  await ask("/v1/messages");
  expect(limits).toEqual([reset * 1000]);
});

test("a ChatGPT login goes to its backend, whose usage limit is noticed", async () => {
  const reset = Math.floor(Date.now() / 1000) + 3600;
  const backend = serve(() =>
    Response.json({ error: { type: "usage_limit_reached", resets_at: reset } }, { status: 429 }),
  );
  const owner = scratchProject();
  const token = writeChatGptLogin(owner.env.HOME, { backend: `${backend.url}/backend-api/` });
  const { ask, limits } = await proxyFor({}, "openai", owner);
  await ask("/v1/responses", { headers: { "chatgpt-account-id": "placeholder" } });
  const headers = { authorization: `Bearer ${token}`, "chatgpt-account-id": "account-1" };
  expect(backend.seen).toMatchObject([{ path: "/backend-api/codex/responses", headers }]);
  expect(limits).toEqual([reset * 1000]);
  writeChatGptLogin(owner.env.HOME, { secondsLeft: -1 });
  expect((await (await ask("/v1/responses")).json()).error.message).toContain("login has expired");
});

/** Bun reads its certificate authorities once, so these requests need a process of their own. */
async function askInProcess(endpoint, env) {
  const script = `
    const { forwardModel } = await import(${JSON.stringify(join(import.meta.dir, "../../src/proxy/model.ts"))});
    const route = { vendor: "anthropic", endpoint: new URL("${endpoint}"), credential: async () => ({ headers: {}, secrets: [] }) };
    console.log(await (await forwardModel(route, { method: "GET", path: "/v1/models", headers: {} })).text());`;
  const child = Bun.spawn([process.execPath, "-e", script], { env: sealedEnv(scratchDir(), env) });
  return (await child.stdout.text()).trim();
}

test("honours the host's certificate authorities and proxy, except for a model on this machine", async () => {
  const dir = scratchDir();
  await Bun.$`openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=model -addext subjectAltName=IP:127.0.0.1`
    .cwd(dir)
    .quiet();
  const [key, cert] = [join(dir, "key.pem"), join(dir, "cert.pem")];
  const model = serve(() => new Response("model"), { tls: { key: Bun.file(key), cert: Bun.file(cert) } });
  const proxy = serve(() => new Response("proxy"));
  expect(await askInProcess(model.url, {})).toContain("NODE_EXTRA_CA_CERTS");
  expect(await askInProcess(model.url, { NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: proxy.url })).toBe("model");
  expect(await askInProcess(model.url, { SSL_CERT_FILE: cert })).toBe("model");
  expect(
    await askInProcess(`http://model.localhost:${proxy.port}`, { HTTP_PROXY: serve(() => new Response("via")).url }),
  ).toBe("via");
}, 30_000);
