import type { Env } from "../common/env.ts";
import { failed } from "../common/errors.ts";
import { firstLine } from "../common/text.ts";
import { readCliConfig } from "./cli-config.ts";

const HELPER_LIMIT_MS = 60_000;

/** What the Engine API takes as `X-Registry-Auth`. */
export interface RegistryAuth {
  serveraddress: string;
  username?: string;
  password?: string;
  identitytoken?: string;
  registrytoken?: string;
}

function hostOf(server: string): string {
  return server.replace(/^\w+:\/\//, "").split("/")[0] ?? server;
}

/** The registry of an image, as `docker login` files it. */
export function registryOf(reference: string, defaultRegistry: string): string {
  const [first = "", ...rest] = reference.split("/");
  const named = rest.length > 0 && /[.:]|^localhost$/.test(first);
  return named && ![first, `index.${first}`].includes(hostOf(defaultRegistry)) ? first : defaultRegistry;
}

async function askHelper(helper: string, serveraddress: string, env: Env): Promise<RegistryAuth | undefined> {
  const name = `docker-credential-${helper}`;
  const program = Bun.which(name, { PATH: env.PATH });
  if (!program) throw failed(`${name}, which Docker's config.json names, is not on PATH`);
  const stdin = Buffer.from(serveraddress);
  const child = Bun.spawn([program, "get"], { env, stdin, stderr: "pipe", timeout: HELPER_LIMIT_MS });
  const [stdout, stderr, code] = await Promise.all([
    new Response(child.stdout).text(),
    new Response(child.stderr).text(),
    child.exited,
  ]);
  if (code !== 0 && /credentials not found/i.test(stdout)) return undefined;
  if (code !== 0) throw failed(`${name} failed: ${firstLine(stderr || stdout)}`);
  const { Username, Secret } = JSON.parse(stdout);
  return Username === "<token>"
    ? { serveraddress, identitytoken: Secret }
    : { serveraddress, username: Username, password: Secret };
}

/** What `docker login` stored for a registry: with its own helper, in the general store, or in `config.json`. */
export async function registryAuth(serveraddress: string, env: Env): Promise<RegistryAuth | undefined> {
  const { credHelpers = {}, credsStore, auths = {} } = readCliConfig(env);
  const lookUp = <T>(table: Record<string, T>): T | undefined =>
    table[serveraddress] ?? Object.entries(table).find(([server]) => hostOf(server) === hostOf(serveraddress))?.[1];

  const helper = lookUp(credHelpers) ?? credsStore;
  if (helper) return askHelper(helper, serveraddress, env);
  const stored = lookUp(auths);
  if (!stored) return undefined;
  const [username, ...password] = Buffer.from(stored.auth ?? "", "base64")
    .toString()
    .split(":");
  const { identitytoken, registrytoken } = stored;
  return { serveraddress, username, password: password.join(":"), identitytoken, registrytoken };
}
