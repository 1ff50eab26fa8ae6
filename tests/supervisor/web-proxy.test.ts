import { expect, test } from "bun:test";
import { connect } from "node:net";
import { Duplex } from "node:stream";
import { dialAllowed, SYSTEM_NETWORK } from "../../src/proxy/allowlist.ts";
import { startWebProxy } from "../../src/supervisor/web-proxy.ts";
import { serve } from "../support/servers.ts";

const site = serve(
  async (request) => {
    if (request.headers.has("upgrade")) return site.server.upgrade(request) && undefined;
    return new Response(request.method === "POST" ? await request.bytes() : `hello ${request.headers.get("host")}`);
  },
  { websocket: { message: (socket, text) => socket.send(text) } },
);
const hosts = ["one.test", "two.test"];
const network = { ...SYSTEM_NETWORK, resolve: async () => ["127.0.0.1"] };
const env = await startWebProxy(async (host, port) => {
  const socket = await dialAllowed({ allowHosts: hosts, userHosts: hosts }, host, port, network);
  // What the link gives is a plain stream, with none of a socket's methods.
  return Duplex.from({ readable: socket, writable: socket });
});
const url = (host) => `http://${host}:${site.port}/`;

async function curl(args, stdin?) {
  const child = Bun.spawn(["curl", "-q", "-sS", ...args], {
    env: { PATH: process.env.PATH, ...env },
    stdin,
    stderr: "pipe",
  });
  return (await child.stdout.text()) + (await child.stderr.text());
}

test("checks each request of one connection, and gives a refusal's reason", async () => {
  const output = await curl([
    "-w",
    " %{http_code}\n",
    "-H",
    "Host: other.test",
    url("one.test"),
    url("two.test"),
    url("three.test"),
  ]);
  expect(output).toBe(
    `hello one.test:${site.port} 200\nhello two.test:${site.port} 200\n` +
      `lazy: three.test:${site.port} is not on the allowlist\n` +
      `To allow it, add "three.test:${site.port}" to allow_hosts under [docker].\n 403\n`,
  );
  expect(JSON.stringify(site.seen)).not.toContain("proxy-connection");
});

test("tunnels with CONNECT", async () => {
  expect(await curl(["--proxytunnel", url("one.test")])).toBe(`hello one.test:${site.port}`);
  expect(await curl(["--proxytunnel", url("three.test")])).toContain("403");
});

test.each([[[]], [["--proxytunnel"]], [["-H", "Transfer-Encoding: chunked"]]])(
  "carries megabytes both ways with %j",
  async (flags) => {
    const body = "0123456789".repeat(300_000);
    expect((await curl([...flags, "--data-binary", "@-", url("one.test")], Buffer.from(body))) === body).toBe(true);
  },
);

test("passes a WebSocket upgrade on", async () => {
  const socket = connect(Number(new URL(env.http_proxy).port), "127.0.0.1");
  const headers =
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
  socket.write(`GET ${url("one.test")} HTTP/1.1\r\nHost: one.test\r\n${headers}\r\n\r\n`);
  for await (const chunk of socket) return expect(`${chunk}`).toStartWith("HTTP/1.1 101");
  expect.unreachable();
});

test("leaves loopback alone, and explains itself to a direct request", async () => {
  expect(await curl([site.url])).toBe(`hello 127.0.0.1:${site.port}`);
  expect(await curl([env.http_proxy])).toContain("this is a proxy");
});
