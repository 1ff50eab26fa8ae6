import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { errorCode, errorText, usage } from "../common/errors.ts";

export type Dial = (host: string, port: number) => Promise<Duplex>;

const LOOPBACK = "localhost,127.0.0.1,::1";
const PROXY_HEADER = /^proxy-/i;
const HOP_HEADER = /^(proxy-.*|connection|keep-alive)$/i;
const TEXT = "text/plain; charset=utf-8";

function explain(error: unknown): { status: number; body: string } {
  const status = { "host-refused": 403, "bad-target": 400 }[errorCode(error) ?? ""] ?? 502;
  return { status, body: `lazy: ${errorText(error)}\n` };
}

function parseTarget(text: string = ""): URL {
  const url = URL.parse(text);
  if (url?.protocol === "http:" || url?.protocol === "ws:") return url;
  throw usage("this is a proxy: ask it for an http:// URL, or CONNECT to host:port", { code: "bad-target" });
}

/** Names and values in turn, as they were sent. The Host is the URL's, so a request cannot name a second one. */
function passedHeaders(message: IncomingMessage, dropped: RegExp, url?: URL): [string, string][] {
  const pairs = message.rawHeaders.flatMap((name, index): [string, string][] =>
    index % 2 === 0 && !dropped.test(name) ? [[name, message.rawHeaders[index + 1] ?? ""]] : [],
  );
  return url ? [["Host", url.host], ...pairs.filter(([name]) => name.toLowerCase() !== "host")] : pairs;
}

function dialUrl(dial: Dial, url: URL): Promise<Duplex> {
  return dial(url.hostname.replace(/^\[|\]$/g, ""), Number(url.port || 80));
}

async function forward(dial: Dial, asked: IncomingMessage, answer: ServerResponse): Promise<void> {
  try {
    const url = parseTarget(asked.url);
    const remote = await dialUrl(dial, url);
    if (asked.socket.destroyed) return void remote.destroy();
    answer.once("close", () => remote.destroy());
    const outgoing = request({
      method: asked.method,
      path: url.pathname + url.search,
      headers: [...passedHeaders(asked, HOP_HEADER, url).flat(), "Connection", "close"],
      createConnection: () => remote as Socket,
    });
    outgoing.on("error", () => {});
    asked.pipe(outgoing);
    const [response] = (await once(outgoing, "response")) as [IncomingMessage];
    answer.writeHead(response.statusCode ?? 502, passedHeaders(response, HOP_HEADER).flat());
    pipeline(response, answer, () => {});
  } catch (error) {
    const { status, body } = explain(error);
    answer.writeHead(status, { "content-type": TEXT }).end(body);
  }
}

/** A CONNECT, or a request that upgrades to WebSocket: from here on, bytes pass unread. */
async function tunnel(dial: Dial, asked: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
  client.on("error", () => {});
  try {
    const isConnect = asked.method === "CONNECT";
    const url = parseTarget(isConnect ? `http://${asked.url}` : asked.url);
    const remote = await dialUrl(dial, url);
    if (isConnect) client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
    else {
      const lines = passedHeaders(asked, PROXY_HEADER, url).map(([name, value]) => `${name}: ${value}\r\n`);
      remote.write(`${asked.method} ${url.pathname}${url.search} HTTP/1.1\r\n${lines.join("")}\r\n`, "latin1");
    }
    if (head.length > 0) remote.write(head);
    pipeline(client, remote, () => {});
    pipeline(remote, client, () => {});
  } catch (error) {
    const { status, body } = explain(error);
    const headers = `Content-Type: ${TEXT}\r\nContent-Length: ${Buffer.byteLength(body)}\r\nConnection: close`;
    client.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${body}`);
  }
}

/** Serves an HTTP proxy on loopback whose every connection comes from `dial`. Returns the variables that select it. */
export async function startWebProxy(dial: Dial): Promise<Record<string, string>> {
  // An upload may take longer than the default five minutes.
  const server = createServer({ requestTimeout: 0 }, (asked, answer) => forward(dial, asked, answer));
  server.on("connect", (asked, client, head) => tunnel(dial, asked, client, head));
  server.on("upgrade", (asked, client, head) => tunnel(dial, asked, client, head));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  // Programs disagree on the letter case, and Node reads none of them unless told to.
  return {
    http_proxy: url,
    https_proxy: url,
    no_proxy: LOOPBACK,
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    NO_PROXY: LOOPBACK,
    NODE_USE_ENV_PROXY: "1",
  };
}
