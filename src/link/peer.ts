import http2, { type ClientHttp2Session, type ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { errorData, failed, LazyError } from "../common/errors.ts";
import { linkLost, readAll } from "./wire.ts";

/** The largest message of a call, in either direction. */
export const MAX_MESSAGE_BYTES: number = 96 << 20;

const SETTINGS = { initialWindowSize: 1 << 20, maxConcurrentStreams: 1024, maxHeaderListSize: 1 << 17 };
const SESSION = { settings: SETTINGS, maxSessionMemory: 256 };

/** One side's functions. A call carries JSON both ways; a stream carries bytes, after a head of JSON each way. */
export interface Api {
  calls: Record<string, { params: unknown; result: unknown }>;
  streams: Record<string, { params: unknown; head: unknown }>;
}

export interface Exchange<Head> {
  stream: Duplex;
  signal: AbortSignal;
  /** Answers the caller, after which `stream` may be written. An error thrown before this reaches the caller. */
  accept(head: Head): void;
}

export interface Service<A extends Api> {
  calls: {
    [Name in keyof A["calls"]]: (
      params: A["calls"][Name]["params"],
      signal: AbortSignal,
    ) => A["calls"][Name]["result"] | Promise<A["calls"][Name]["result"]>;
  };
  streams: {
    [Name in keyof A["streams"]]: (
      params: A["streams"][Name]["params"],
      exchange: Exchange<A["streams"][Name]["head"]>,
    ) => Promise<void> | void;
  };
}

const pack = (value: unknown): string => Buffer.from(JSON.stringify(value ?? null)).toString("base64");
const unpack = (header: unknown): unknown => JSON.parse(Buffer.from(String(header), "base64").toString());

async function answer(service: Service<Api>, stream: ServerHttp2Stream, path: string, head: unknown): Promise<void> {
  const aborter = new AbortController();
  stream.on("error", () => {}).on("close", () => aborter.abort(linkLost()));
  const reply = (status: number, value: unknown): void => {
    if (stream.destroyed || stream.closed) return;
    stream.respond({ ":status": status, "x-head": pack(null) });
    stream.end(JSON.stringify(value ?? null));
  };
  try {
    const name = path.slice(1);
    if (Object.hasOwn(service.streams, name)) {
      const accept = (own: unknown): void => stream.respond({ ":status": 200, "x-head": pack(own) });
      return await service.streams[name]?.(unpack(head), { stream, signal: aborter.signal, accept });
    }
    if (!Object.hasOwn(service.calls, name)) throw failed(`the link has no function ${name}`);
    const params = JSON.parse((await readAll(stream, MAX_MESSAGE_BYTES)).toString());
    reply(200, await service.calls[name]?.(params, aborter.signal));
  } catch (error) {
    if (stream.headersSent) stream.close(http2.constants.NGHTTP2_INTERNAL_ERROR);
    else reply(500, errorData(error));
  }
}

/** Answers an HTTP/2 connection on `transport` with `service`. */
export function serve<A extends Api>(transport: Duplex, service: Service<A>): void {
  const server = http2.createServer(SESSION);
  server.on("session", (session) => {
    session.on("error", () => transport.destroy());
    transport.on("close", () => session.destroy());
  });
  server.on("stream", (stream, headers) =>
    answer(service as Service<Api>, stream as ServerHttp2Stream, String(headers[":path"]), headers["x-head"]),
  );
  transport.on("error", () => {});
  server.emit("connection", transport);
}

/** The calling end of an HTTP/2 connection on `transport`. Once that is gone, everything throws `link-lost`. */
export class Peer<A extends Api> {
  readonly closed: Promise<void>;
  private readonly session: ClientHttp2Session;

  constructor(private readonly transport: Duplex) {
    this.session = http2.connect("http://lazy", { ...SESSION, createConnection: () => transport as Socket });
    this.closed = new Promise((resolve) => {
      const end = (): void => {
        this.close();
        resolve();
      };
      this.session.on("error", end).on("close", end);
      transport.on("error", end).on("end", end).on("close", end);
    });
  }

  get isOpen(): boolean {
    return !this.session.destroyed;
  }

  close(): void {
    this.session.destroy();
    this.transport.destroy();
  }

  async call<Name extends keyof A["calls"] & string>(
    name: Name,
    params: A["calls"][Name]["params"],
    signal?: AbortSignal,
  ): Promise<A["calls"][Name]["result"]> {
    const { stream } = await this.request(name, null, JSON.stringify(params ?? null), signal);
    return this.readJson(stream, signal);
  }

  /** With a `body`, it is sent and that direction is closed; otherwise the stream stays open both ways. */
  open<Name extends keyof A["streams"] & string>(
    name: Name,
    params: A["streams"][Name]["params"],
    options: { body?: Uint8Array | string; signal?: AbortSignal } = {},
  ): Promise<{ head: A["streams"][Name]["head"]; stream: Duplex }> {
    return this.request(name, params, options.body, options.signal);
  }

  private async request(
    name: string,
    head: unknown,
    body: Uint8Array | string | undefined,
    signal: AbortSignal | undefined,
  ): Promise<{ head: unknown; stream: Duplex }> {
    signal?.throwIfAborted();
    if (!this.isOpen) throw linkLost();
    const stream = this.session.request({ ":method": "POST", ":path": `/${name}`, "x-head": pack(head) });
    const cancel = (): void => stream.close(http2.constants.NGHTTP2_CANCEL);
    signal?.addEventListener("abort", cancel);
    stream.on("error", () => {}).on("close", () => signal?.removeEventListener("abort", cancel));
    if (body !== undefined) stream.end(body);
    const headers = await new Promise<http2.IncomingHttpHeaders>((resolve, reject) => {
      stream.on("response", resolve).on("close", () => reject(signal?.aborted ? signal.reason : linkLost()));
    });
    if (Number(headers[":status"]) === 200) return { head: unpack(headers["x-head"]), stream };
    const { message, details, hint, code } = (await this.readJson(stream, signal)) as Record<string, unknown>;
    stream.destroy();
    // The other side may be a sandbox, so its error is rebuilt from plain text.
    throw failed(String(message), {
      details: Array.isArray(details) ? details.map(String) : undefined,
      hint: hint ? String(hint) : undefined,
      code: code ? String(code) : undefined,
    });
  }

  private async readJson(stream: Duplex, signal: AbortSignal | undefined): Promise<unknown> {
    try {
      return JSON.parse((await readAll(stream, MAX_MESSAGE_BYTES)).toString());
    } catch (error) {
      stream.destroy();
      signal?.throwIfAborted();
      throw error instanceof LazyError ? error : linkLost();
    }
  }
}

/** Joins two byte streams. The end of one direction is passed on, and a break closes both. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.pipe(to);
    from.on("error", () => to.destroy());
    from.on("close", () => (from.readableEnded ? to.resume().end() : to.destroy()));
  }
}
