import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Env } from "../common/env.ts";
import { refused } from "../common/errors.ts";
import { unlessMissing } from "../common/files.ts";
import { sha256 } from "../common/text.ts";
import { cliConfigDir, readCliConfig, readCliFile } from "./cli-config.ts";

/** The variables that decide which engine is found. */
const ENGINE_VARIABLES = [
  "DOCKER_HOST",
  "DOCKER_CONTEXT",
  "DOCKER_CONFIG",
  "DOCKER_CERT_PATH",
  "DOCKER_TLS_VERIFY",
] as const;

/** Differs between two environments that may find different engines. */
export const engineChoice = (env: Env): string => JSON.stringify(ENGINE_VARIABLES.map((name) => env[name] || ""));

const SYSTEM_SOCKET = "/var/run/docker.sock";

/** Docker Desktop on macOS and on Linux, OrbStack, Colima's two homes, and Rancher Desktop. */
const HOME_SOCKETS = [
  ".docker/run/docker.sock",
  ".docker/desktop/docker.sock",
  ".orbstack/run/docker.sock",
  ".colima/default/docker.sock",
  ".config/colima/default/docker.sock",
  ".rd/docker.sock",
];

export interface Endpoint {
  /** As `DOCKER_HOST` would spell it. */
  host: string;
  address:
    | { socketPath: string }
    | { host: string; port: string; protocol: "http" | "https"; ca?: Buffer; cert?: Buffer; key?: Buffer };
}

function socketEndpoint(socketPath: string): Endpoint {
  return { host: `unix://${socketPath}`, address: { socketPath } };
}

function parseEndpoint(host: string, source: string, certificates: string | undefined): Endpoint {
  if (host.startsWith("unix://")) return socketEndpoint(host.slice("unix://".length) || SYSTEM_SOCKET);
  const url = URL.parse((host.includes("://") ? host : `tcp://${host}`).replace("://:", "://localhost:"));
  if (!url || host.startsWith("/") || !["tcp:", "ssh:"].includes(url.protocol)) {
    throw refused(`${source} is not the address of a Docker engine: ${host}`, {
      hint: "Write it as unix:///path/to/docker.sock or tcp://localhost:2375.",
    });
  }
  if (url.protocol === "ssh:" || !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    throw refused(`${source} names a Docker engine on another machine: ${url.protocol}//${url.host}`, {
      code: "remote-engine",
      details: ["A task's container mounts its worktree, so the engine must see this machine's files."],
      hint: "Use a local engine (unset DOCKER_HOST, or `docker context use default`), or run lazy on that machine.",
    });
  }
  if (!certificates) return { host, address: { host: url.hostname, port: url.port || "2375", protocol: "http" } };
  const [ca, cert, key] = ["ca", "cert", "key"].map((name) =>
    unlessMissing(() => readFileSync(join(certificates, `${name}.pem`))),
  );
  return { host, address: { host: url.hostname, port: url.port || "2376", protocol: "https", ca, cert, key } };
}

function contextEndpoint(name: string, env: Env): Endpoint {
  const contexts = join(cliConfigDir(env), "contexts");
  const meta = readCliFile<{ Endpoints?: { docker?: { Host?: string } } }>(
    join(contexts, "meta", sha256(name), "meta.json"),
  );
  if (!meta?.Endpoints?.docker?.Host) {
    throw refused(`the Docker context "${name}" does not exist`, {
      code: "no-engine",
      hint: "Choose one from `docker context ls` with `docker context use`, or unset DOCKER_CONTEXT.",
    });
  }
  const tls = join(contexts, "tls", sha256(name), "docker");
  return parseEndpoint(meta.Endpoints.docker.Host, `the Docker context "${name}"`, existsSync(tls) ? tls : undefined);
}

/** Where to look for an engine, best first. A choice that the user made is the only candidate. */
export function findEndpoints(env: Env): [Endpoint, ...Endpoint[]] {
  if (env.DOCKER_HOST) {
    const certificates = env.DOCKER_TLS_VERIFY ? env.DOCKER_CERT_PATH || cliConfigDir(env) : undefined;
    return [parseEndpoint(env.DOCKER_HOST, "DOCKER_HOST", certificates)];
  }
  const context = env.DOCKER_CONTEXT || readCliConfig(env).currentContext;
  if (context && context !== "default") return [contextEndpoint(context, env)];

  const rootless = env.XDG_RUNTIME_DIR ? [join(env.XDG_RUNTIME_DIR, "docker.sock")] : [];
  const sockets = [SYSTEM_SOCKET, ...HOME_SOCKETS.map((path) => join(env.HOME ?? homedir(), path)), ...rootless];
  const [first = SYSTEM_SOCKET, ...others] = sockets.filter((path) => existsSync(path));
  return [socketEndpoint(first), ...others.map(socketEndpoint)];
}
