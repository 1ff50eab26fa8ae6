import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { connect, isIP } from "node:net";
import type { Duplex } from "node:stream";
import { errorCode, failed, type LazyError, refused } from "../common/errors.ts";
import { isPublicAddress } from "./addresses.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const MAX_ADDRESSES_TRIED = 4;

export interface HostPolicy {
  allowHosts: string[];
  /** The entries of the user's own config.toml. Only these may lead to a non-public address. */
  userHosts: string[];
}

export interface Network {
  resolve(host: string): Promise<string[]>;
  connect(address: string, port: number): Promise<Duplex>;
}

export const SYSTEM_NETWORK: Network = {
  resolve: async (host) => (await lookup(host, { all: true, order: "ipv4first" })).map(({ address }) => address),
  async connect(address: string, port: number): Promise<Duplex> {
    const socket = connect({ host: address, port, allowHalfOpen: true, noDelay: true });
    try {
      await once(socket, "connect", { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  },
};

/** One spelling for each host: lower case, punycode, no final dot, and addresses in their usual form. */
function canonicalHost(host: string): string | undefined {
  const bare = host.replace(/^\[(.*)\]$/, "$1");
  if (isIP(bare) === 6) return URL.parse(`http://[${bare}]`)?.hostname.slice(1, -1);
  if (!/^[\p{L}\p{M}\p{N}_.-]{1,254}$/u.test(host)) return undefined;
  const name = URL.parse(`http://${host}`)?.hostname.replace(/\.$/, "");
  return name && /^[\w-]+(\.[\w-]+)*$/.test(name) ? name : undefined;
}

/** Reads an entry of `allow_hosts`: a host or `*.suffix`, with or without `:port`. Undefined if it is none of these. */
function parseHostEntry(entry: string): { host: string; wildcard: boolean; port?: number } | undefined {
  const [, star, name = entry, port] = isIP(entry) ? [] : (/^(\*\.)?(.+?)(?::(\d{1,5}))?$/.exec(entry) ?? []);
  const host = canonicalHost(name);
  if (!host || (star && isIP(host)) || (port && !isPort(Number(port)))) return undefined;
  return { host, wildcard: Boolean(star), port: port ? Number(port) : undefined };
}

function isPort(port: number): boolean {
  return Number.isInteger(port) && port > 0 && port < 65_536;
}

function isListed(entries: string[], host: string, port: number): boolean {
  return entries.map(parseHostEntry).some((entry) => {
    if (!entry || (entry.port ?? port) !== port) return false;
    return entry.wildcard ? host.endsWith(`.${entry.host}`) : host === entry.host;
  });
}

function refusal(message: string, hint: string): LazyError {
  return refused(message, { code: "host-refused", hint });
}

/** Connects on a task's behalf, if the policy lets it. */
export async function dialAllowed(
  policy: HostPolicy,
  asked: string,
  port: number,
  network: Network = SYSTEM_NETWORK,
): Promise<Duplex> {
  const host = canonicalHost(asked);
  if (!host || !isPort(port)) throw refusal("that is not a host and port", "Ask for a name or an address.");
  const target = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const entry = port === 80 || port === 443 ? host : target;
  // This comes before the lookup, since a name that is looked up can itself carry data out.
  if (!isListed(policy.allowHosts, host, port)) {
    throw refusal(`${target} is not on the allowlist`, `To allow it, add "${entry}" to allow_hosts under [docker].`);
  }
  const unreachable = (error: unknown): LazyError =>
    failed(`cannot reach ${target} (${errorCode(error) ?? "no address"})`, { code: "host-unreachable" });
  const addresses = isIP(host)
    ? [host]
    : await network.resolve(host).catch((error: unknown) => Promise.reject(unreachable(error)));
  if (!addresses.every(isPublicAddress) && !isListed(policy.userHosts, host, port)) {
    throw refusal(
      `${target} leads to an address that is not public`,
      `To allow it, add "${entry}" to allow_hosts under [docker] in your own config.toml.`,
    );
  }
  let lastError: unknown;
  // By address, never by name: a second lookup could give another answer.
  for (const address of addresses.slice(0, MAX_ADDRESSES_TRIED)) {
    try {
      return await network.connect(address, port);
    } catch (error) {
      lastError = error;
    }
  }
  throw unreachable(lastError);
}
