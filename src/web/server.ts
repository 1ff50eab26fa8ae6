import type { Core } from "../tasks/core.ts";
import { ASSETS } from "./assets.ts";
import { PROTOCOL } from "./messages.ts";
import { Sessions } from "./sessions.ts";
import { type Visit, visits } from "./socket.ts";

type Server = Bun.Server<Visit>;

const running = new WeakMap<Core, { server: Server; sessions: Sessions }>();

function safetyHeaders(host: string): Record<string, string> {
  const policy = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "font-src data:",
    `connect-src 'self' ws://${host}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // With no policy allowed, the browser refuses every way of turning a string into HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ];
  return {
    "Content-Security-Policy": policy.join("; "),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
  };
}

function answer(sessions: Sessions, request: Request, server: Server): Response | undefined {
  const { headers, method } = request;
  const host = headers.get("Host") ?? "";
  // Any other name may be one that a web site has pointed at this machine.
  if (host !== `127.0.0.1:${server.port}` && host !== `localhost:${server.port}`)
    return new Response("This is not the dashboard's address.", { status: 403 });
  const reply = (status: number, text: string, type: string = "text/plain"): Response =>
    new Response(text, { status, headers: { ...safetyHeaders(host), "Content-Type": `${type}; charset=utf-8` } });

  const { pathname } = new URL(request.url);
  const asset = ASSETS.get(pathname);
  if (asset && method === "GET") return reply(200, asset.text, asset.type);
  const route = `${method} ${pathname}`;
  if (route !== "POST /session" && route !== "GET /socket") return reply(404, "There is no such page.");
  if (headers.get("Origin") !== `http://${host}`) return reply(403, "Only the dashboard's own page may ask this.");

  if (pathname === "/session") {
    const token = sessions.signIn(headers.get("Authorization")?.replace(/^Bearer /, "") ?? "");
    return token ? reply(200, token) : reply(401, "This link has been used, or has expired.");
  }
  const [, token = ""] = headers.get("Sec-WebSocket-Protocol")?.split(/, */) ?? [];
  if (!sessions.admits(token)) return reply(401, "Run `lazy dashboard` for a link that signs in.");
  const data: Visit = { calls: new Map(), waiting: [] };
  if (server.upgrade(request, { data, headers: { "Sec-WebSocket-Protocol": PROTOCOL } })) return undefined;
  return reply(426, "This address takes a WebSocket.");
}

function serve(core: Core): { server: Server; sessions: Sessions } {
  const sessions = new Sessions();
  const server = Bun.serve<Visit>({
    hostname: "127.0.0.1",
    // A known port could be taken first by a task's dev server, whose service worker would then outlive it.
    port: 0,
    development: false,
    maxRequestBodySize: 1024,
    fetch: (request, self) => answer(sessions, request, self),
    websocket: visits(core),
  });
  core.keepAlive.add(server);
  return { server, sessions };
}

/** Starts the server if need be. The secret is in the link's fragment, which no request or log carries. */
export async function dashboardLink(core: Core): Promise<string> {
  const dashboard = running.get(core) ?? serve(core);
  running.set(core, dashboard);
  return `http://127.0.0.1:${dashboard.server.port}/#/sign-in/${dashboard.sessions.invite()}`;
}
