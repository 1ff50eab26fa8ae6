import { afterAll } from "bun:test";

/** An HTTP server on loopback that keeps what it was asked, and stops after the current test or `describe` block. */
export function serve(respond: (request: Request) => Response | Promise<Response>, options = {}) {
  const seen: { method: string; path: string; headers: Record<string, string>; body: string }[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname, search } = new URL(request.url);
      const body = await request.clone().text();
      seen.push({ method: request.method, path: pathname + search, headers: request.headers.toJSON(), body });
      return respond(request);
    },
    ...options,
  });
  afterAll(() => server.stop(true));
  return { seen, server, port: server.port, url: server.url.origin };
}
