import { existsSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type DockerModem from "docker-modem";
import { abortable } from "../common/async.ts";
import type { Env } from "../common/env.ts";
import { errorCode, errorData, failed, LazyError, refused } from "../common/errors.ts";
import { type Endpoint, findEndpoints } from "./discovery.ts";

/** Engine 20.10. */
const OLDEST_API = "1.41";
const NEWEST_API = "1.51";

const CONNECT_LIMIT_MS = 15_000;
const REQUEST_LIMIT_MS = 120_000;

const SUCCESS = { 200: true, 201: true, 204: true, 304: true };
const ERROR_CODES: Record<number, string> = { 404: "not-found", 409: "conflict" };
const ARCHITECTURES: Record<string, Engine["arch"]> = { x86_64: "x64", amd64: "x64", aarch64: "arm64", arm64: "arm64" };

type Method = "GET" | "POST" | "DELETE";

export interface Call {
  /** An object is sent as JSON; an array repeats its key. */
  query?: Record<string, string | number | boolean | object | undefined>;
  /** Sent as JSON. */
  body?: object;
  /** A tar archive, in place of `body`. */
  archive?: Readable;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** A Docker engine that has answered. Errors have the codes `no-engine`, `not-found`, `conflict` and `docker`. */
export interface Engine {
  host: string;
  /** The engine's own version, such as 28.2.2. */
  version: string;
  apiVersion: string;
  arch: "x64" | "arm64";
  rootless: boolean;
  desktop: boolean;
  /** The registry of images whose name gives none, as Docker's credentials name it. */
  defaultRegistry: string;
  /** The answer's JSON, within a time limit. */
  request<T = void>(method: Method, path: string, call?: Call): Promise<T>;
  /** The answer as it arrives, for as long as it takes. */
  stream(method: Method, path: string, call?: Call): Promise<IncomingMessage>;
  /** The raw connection, once the engine has upgraded it. */
  hijack(path: string, call?: Call): Promise<Socket>;
}

type Transport = Pick<Engine, "request" | "stream" | "hijack">;

function noEngine({ host, address }: Endpoint, cause: unknown): LazyError {
  if (errorCode(cause) === "EACCES") {
    return failed(`you may not use the Docker engine at ${host}`, {
      code: "no-engine",
      hint: "Run `sudo usermod -aG docker $USER` and log in again, or use rootless Docker.",
    });
  }
  const absent = "socketPath" in address && !existsSync(address.socketPath);
  return failed(`Docker is not running: no engine answers at ${host}`, {
    code: "no-engine",
    details: absent ? [] : [errorData(cause).message],
    hint: "Start Docker Desktop, or your Docker daemon (`sudo systemctl start docker`, `colima start`), and try again.",
  });
}

function translate(endpoint: Endpoint, error: unknown): LazyError {
  if (error instanceof LazyError) return error;
  if (!(error instanceof Error && "statusCode" in error)) return noEngine(endpoint, error);
  const reason = error.message.replace(/^\(HTTP code \d+\) \w+ - /, "").trim();
  return failed(`Docker: ${reason}`, { code: ERROR_CODES[Number(error.statusCode)] ?? "docker" });
}

function openTransport(modem: DockerModem, endpoint: Endpoint, prefix: string, limitMs: number): Transport {
  const dial = <T>(method: Method, path: string, call: Call, hijack: boolean): Promise<T> =>
    new Promise((resolve, reject) => {
      const query = Object.entries(call.query ?? {}).filter(([, value]) => value !== undefined);
      // Without a length, the end of an empty chunked body would arrive on a hijacked process's stdin.
      const json = method === "POST" ? Buffer.from(call.body ? JSON.stringify(call.body) : "") : undefined;
      const options: DockerModem.DialOptions = {
        method,
        path: `${prefix}${path}${query.length > 0 ? "?" : ""}`,
        options: { _query: Object.fromEntries(query) },
        file: call.archive ?? json,
        headers: { "Content-Type": call.archive ? "application/x-tar" : "application/json", ...call.headers },
        statusCodes: SUCCESS,
        isStream: true,
        hijack,
        abortSignal: call.signal,
      };
      modem.dial(options, (error, result) => (error ? reject(error) : resolve(result as T)));
    });

  const guarded = async <T>(call: Call, limited: boolean, work: (call: Call) => Promise<T>): Promise<T> => {
    const deadline = new AbortController();
    const expire = (): void => deadline.abort(new Error(`it was silent for ${limitMs / 1000} s`));
    const timer = limited ? setTimeout(expire, limitMs) : undefined;
    const signal = call.signal ? AbortSignal.any([call.signal, deadline.signal]) : deadline.signal;
    try {
      return await abortable(work({ ...call, signal }), signal);
    } catch (error) {
      call.signal?.throwIfAborted();
      throw translate(endpoint, error);
    } finally {
      clearTimeout(timer);
    }
  };

  return {
    request: <T>(method: Method, path: string, call: Call = {}): Promise<T> =>
      guarded(call, true, async (limited) => {
        const body = await text(await dial<IncomingMessage>(method, path, limited, false));
        return (body.trim() ? JSON.parse(body) : undefined) as T;
      }),
    stream: (method: Method, path: string, call: Call = {}): Promise<IncomingMessage> =>
      guarded(call, false, (open) => dial(method, path, open, false)),
    hijack: (path: string, call: Call = {}): Promise<Socket> =>
      guarded(call, true, (limited) => dial("POST", path, limited, true)),
  };
}

interface Version {
  Version: string;
  ApiVersion: string;
  MinAPIVersion?: string;
}

function negotiate({ Version, ApiVersion, MinAPIVersion = OLDEST_API }: Version): string {
  const isOlder = (a: string, b: string): boolean => a.localeCompare(b, "en", { numeric: true }) < 0;
  if (isOlder(ApiVersion, OLDEST_API)) {
    throw refused(`Docker Engine ${Version} is too old`, { hint: "Install Docker Engine 20.10 or later." });
  }
  if (isOlder(ApiVersion, NEWEST_API)) return ApiVersion;
  return isOlder(NEWEST_API, MinAPIVersion) ? MinAPIVersion : NEWEST_API;
}

interface Info {
  OSType: string;
  Architecture: string;
  OperatingSystem: string;
  IndexServerAddress: string;
  SecurityOptions?: string[] | null;
}

async function connect(endpoint: Endpoint, limitMs: number): Promise<Engine> {
  const { default: Modem } = await import("docker-modem");
  // The modem fills whatever is left out from this process's own DOCKER_HOST.
  const unset = { host: undefined, protocol: "http", pathPrefix: "/", timeout: undefined } as const;
  const modem = new Modem({ ...unset, ...endpoint.address });
  const probe = openTransport(modem, endpoint, "", limitMs);
  const [version, info] = await Promise.all([
    probe.request<Version | undefined>("GET", "/version"),
    probe.request<Info | undefined>("GET", "/info"),
  ]);
  if (!version?.ApiVersion || !info) throw noEngine(endpoint, "something else answers there");
  const arch = ARCHITECTURES[info.Architecture];
  if (!arch || info.OSType !== "linux") {
    throw refused(`the Docker engine runs ${info.OSType} containers on ${info.Architecture}`, {
      hint: "Use an engine that runs Linux containers on x64 or arm64.",
    });
  }
  const apiVersion = negotiate(version);
  return {
    host: endpoint.host,
    version: version.Version,
    apiVersion,
    arch,
    rootless: info.SecurityOptions?.some((option) => option.includes("name=rootless")) ?? false,
    desktop: info.OperatingSystem.includes("Docker Desktop"),
    defaultRegistry: info.IndexServerAddress,
    ...openTransport(modem, endpoint, `/v${apiVersion}`, REQUEST_LIMIT_MS),
  };
}

/** Finds the engine as the docker CLI does. Where the user chose none, the first usual socket that answers wins. */
export async function connectEngine(env: Env, limitMs: number = CONNECT_LIMIT_MS): Promise<Engine> {
  let firstFailure: unknown;
  for (const endpoint of findEndpoints(env)) {
    try {
      return await connect(endpoint, limitMs);
    } catch (error) {
      if (errorCode(error) !== "no-engine") throw error;
      firstFailure ??= error;
    }
  }
  throw firstFailure;
}

/** Awaits a request, taking errors with one of `codes` for the answer undefined. */
export async function tolerate<T>(request: Promise<T>, ...codes: string[]): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (codes.includes(errorCode(error) ?? "")) return undefined;
    throw error;
  }
}
