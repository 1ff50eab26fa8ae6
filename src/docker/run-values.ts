import { isIP } from "node:net";
import { join, resolve } from "node:path";
import type { Env } from "../common/env.ts";
import type { Mount } from "./container-body.ts";

/** What values are read against: `-e NAME` takes from `env`, and relative paths start at `root`. */
export interface RunContext {
  env: Env;
  root: string;
}

export function expected(what: string): never {
  throw new Error(`expected ${what}`);
}

/** Splits at the first `separator`; the second part is undefined if there is none. */
export function cut(text: string, separator: string): [string, string | undefined] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}

export function integer(text: string): number {
  return /^-?\d{1,15}$/.test(text) ? Number(text) : expected("a whole number");
}

export function boolean(text: string): boolean {
  if (/^(1|t|true)$/i.test(text)) return true;
  return /^(0|f|false)$/i.test(text) ? false : expected("true or false");
}

export function bytes(text: string): number {
  const [, amount, unit] = /^(\d*\.?\d+) ?(?:([kmgtp])(?:i?b)?|b)?$/i.exec(text) ?? expected("a size such as 512m");
  const size = Math.floor(Number(amount) * 1024 ** (unit ? "kmgtp".indexOf(unit.toLowerCase()) + 1 : 0));
  return Number.isSafeInteger(size) ? size : expected("a size below 8p");
}

export function nanoCpus(text: string): number {
  return /^\d{0,5}\.?\d{1,9}$/.test(text) ? Math.round(Number(text) * 1e9) : expected("a number such as 1.5");
}

export function ulimit(text: string): { Name: string; Soft: number; Hard: number } {
  const [, Name = "", soft, hard] = /^([a-z]+)=(-1|\d+)(?::(-1|\d+))?$/.exec(text) ?? expected("name=soft[:hard]");
  return { Name, Soft: Number(soft), Hard: Number(hard ?? soft) };
}

export function extraHost(text: string): string {
  const [name, written = ""] = cut(text, text.includes("=") ? "=" : ":");
  const address = written.replace(/^\[(.*)\]$/, "$1");
  return name && (isIP(address) || address === "host-gateway") ? `${name}:${address}` : expected("name:address");
}

/** No shell has seen the value, so `~` is expanded here. */
export function hostPath(path: string, { env, root }: RunContext): string {
  return /^~(\/|$)/.test(path) && env.HOME ? join(env.HOME, path.slice(1)) : resolve(root, path);
}

/** A source that does not look like a path is the name of a volume. */
export function bind(text: string, context: RunContext): string {
  const [, source = "", rest] = /^([^:]+):(\/[^:]*(?::[^:]+)?)$/.exec(text) ?? expected("source:/target[:options]");
  return `${/^[.~]/.test(source) ? hostPath(source, context) : source}:${rest}`;
}

/** The `key=value` fields of one CSV line, where a field in double quotes may hold commas. */
function fields(text: string): [string, string | undefined][] {
  return [...text.matchAll(/"((?:[^"]|"")*)"|[^,]+/g)].map(([whole, quoted]) =>
    cut(quoted?.replaceAll('""', '"') ?? whole, "="),
  );
}

export function mount(text: string, context: RunContext): Mount {
  const result: Mount = { Type: "volume", Target: "" };
  const option = (group: string, values: object): void => {
    result[group] = { ...(result[group] as object), ...values };
  };
  const driver: { Name?: string; Options: Record<string, string> } = { Options: {} };
  const labels: Record<string, string> = {};
  for (const [written, value = "true"] of fields(text)) {
    const key = written.trim().toLowerCase();
    const [name, setting = ""] = cut(value, "=");
    if (key === "type") result.Type = value.toLowerCase();
    else if (key === "source" || key === "src") result.Source = value;
    else if (key === "target" || key === "dst" || key === "destination") result.Target = value;
    else if (key === "readonly" || key === "ro") result.ReadOnly = boolean(value);
    else if (key === "consistency") result.Consistency = value;
    else if (key === "bind-propagation") option("BindOptions", { Propagation: value });
    else if (key === "bind-nonrecursive") option("BindOptions", { NonRecursive: boolean(value) });
    else if (key === "volume-nocopy") option("VolumeOptions", { NoCopy: boolean(value) });
    else if (key === "volume-subpath") option("VolumeOptions", { Subpath: value });
    else if (key === "volume-label") labels[name] = setting;
    else if (key === "volume-driver") driver.Name = value;
    else if (key === "volume-opt") driver.Options[name] = setting;
    else if (key === "tmpfs-size") option("TmpfsOptions", { SizeBytes: bytes(value) });
    else if (key === "tmpfs-mode") option("TmpfsOptions", { Mode: Number.parseInt(value, 8) });
    else expected(`a mount option such as type, source, target or readonly, not "${written}"`);
  }
  if (Object.keys(labels).length > 0) option("VolumeOptions", { Labels: labels });
  if (driver.Name || Object.keys(driver.Options).length > 0) option("VolumeOptions", { DriverConfig: driver });
  if (result.Type === "bind") result.Source = hostPath(result.Source || expected("a source"), context);
  return result.Target.startsWith("/") ? result : expected("a target that is an absolute path");
}

function portRange(text: string): number[] {
  const [first = 0, last = first] = text.split("-").map(Number);
  if (first > last || last > 65_535) expected("ports up to 65535, lowest first");
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

const PORTS = /^(?:(?:(?:\[(.+)\]|([\d.]*)):)?(\d+(?:-\d+)?)?:)?(\d+(?:-\d+)?)(?:\/(tcp|udp|sctp))?$/i;

/** One entry for each container port of `[[address:]host:]container[/protocol]`. */
export function ports(text: string): { port: string; HostIp: string; HostPort: string }[] {
  const [, ipv6, ipv4, host = "", container = "", protocol = "tcp"] =
    PORTS.exec(text) ?? expected("[[address:]host port:]container port[/protocol]");
  const inside = portRange(container);
  const outside = host ? portRange(host) : [];
  if (host && inside.length > 1 && inside.length !== outside.length) expected("two ranges of the same length");
  return inside.map((port, index) => ({
    port: `${port}/${protocol.toLowerCase()}`,
    HostIp: ipv6 ?? ipv4 ?? "",
    HostPort: host && inside.length > 1 ? String(outside[index]) : host,
  }));
}

export function device(text: string): object {
  const [, PathOnHost, PathInContainer = PathOnHost, CgroupPermissions = "rwm"] =
    /^(\/[^:]+)(?::(\/[^:]+))?(?::([rwm]{1,3}))?$/.exec(text) ?? expected("/dev/name[:/target][:rwm]");
  return { PathOnHost, PathInContainer, CgroupPermissions };
}

export function gpus(text: string): object {
  const request = { Driver: "", Count: 0, DeviceIDs: null as string[] | null, Capabilities: [["gpu"]] };
  for (const [key, value] of fields(text)) {
    const amount = key === "count" ? value : value === undefined ? key : undefined;
    if (amount !== undefined) request.Count = amount === "all" ? -1 : integer(amount);
    else if (key === "driver") request.Driver = value ?? "";
    else if (key === "device") request.DeviceIDs = value?.split(",") ?? [];
    else if (key === "capabilities") request.Capabilities = [[...(value?.split(",") ?? []), "gpu"]];
    else expected("all, a number, or count, device, driver and capabilities");
  }
  if (request.Count === 0 && !request.DeviceIDs) request.Count = 1;
  return request;
}
