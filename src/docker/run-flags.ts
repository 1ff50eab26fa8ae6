import { readText } from "../common/files.ts";
import type { ContainerBody } from "./container-body.ts";
import * as read from "./run-values.ts";

export type Apply = (body: ContainerBody, value: string, context: read.RunContext) => void;

export interface RunFlag {
  /** Other spellings, with their dashes. */
  aliases?: string[];
  /** Takes no value, except after `=`. */
  boolean?: true;
  /** Its value can be checked only when it is applied. */
  readsFile?: true;
  /** Whether this value acts only inside the container. */
  contained?(value: string): boolean;
  apply: Apply;
}

type Reader = (value: string, context: read.RunContext) => unknown;

const verbatim = (value: string): string => value;
const always = (): boolean => true;

const set =
  (field: string, reader: Reader = verbatim): Apply =>
  (body, value, context) => {
    body.HostConfig[field] = reader(value, context);
  };

const append =
  (field: string, reader: Reader = verbatim): Apply =>
  (body, value, context) => {
    body.HostConfig[field] = [...((body.HostConfig[field] as unknown[] | undefined) ?? []), reader(value, context)];
  };

function put(owner: Record<string, unknown>, field: string, [key, value = ""]: [string, unknown]): void {
  owner[field] = { ...(owner[field] as object), [key || read.expected("a name")]: value };
}

/** Zero and -1 mean "no limit" to Docker, so only a positive amount is a limit. */
function limit(field: string, reader: (value: string) => number): RunFlag {
  return { apply: set(field, reader), contained: (value: string): boolean => reader(value) > 0 };
}

function readFile(path: string, context: read.RunContext): string {
  return readText(read.hostPath(path, context)) ?? read.expected("a file that exists");
}

const setVariable: Apply = (body, text, { env }) => {
  const [name, value = env[name]] = read.cut(text, "=");
  if (!/^\S+$/.test(name)) read.expected("NAME=value or NAME");
  if (value === undefined) return;
  body.Env = [...(body.Env ?? []).filter((entry) => !entry.startsWith(`${name}=`)), `${name}=${value}`];
};

const setLabel: Apply = (body, text) => {
  if (text.startsWith("lazy.")) read.expected("a label outside lazy's own `lazy.` names");
  put(body, "Labels", read.cut(text, "="));
};

const eachLine =
  (apply: Apply): Apply =>
  (body, path, context) => {
    for (const line of readFile(path, context).split(/\r?\n/)) {
      if (/^\s*[^\s#]/.test(line)) apply(body, line.trimStart(), context);
    }
  };

const setUlimit: Apply = ({ HostConfig }, text) => {
  const added = read.ulimit(text);
  const others = (HostConfig.Ulimits as (typeof added)[] | undefined)?.filter(({ Name }) => Name !== added.Name);
  HostConfig.Ulimits = [...(others ?? []), added];
};

/** The other ulimits grant something of the host's: locked memory, priority, real time. */
function isPlainUlimit(text: string): boolean {
  const { Name, Soft, Hard } = read.ulimit(text);
  return ["nofile", "nproc", "fsize", "cpu", "stack", "data"].includes(Name)
    ? Soft >= 0 && Hard >= 0
    : Soft === 0 && Hard === 0;
}

const addSecurityOption: Apply = (body, text, context) => {
  const [key, value] = read.cut(text, text.includes("=") ? "=" : ":");
  if (key === "systempaths" && value === "unconfined") {
    Object.assign(body.HostConfig, { MaskedPaths: [], ReadonlyPaths: [] });
    return;
  }
  // The engine takes a seccomp profile's content, not its path.
  const isProfile = key === "seccomp" && value && value !== "unconfined" && value !== "builtin";
  const option = isProfile ? `seccomp=${JSON.stringify(JSON.parse(readFile(value, context)))}` : text;
  append("SecurityOpt")(body, option, context);
};

const addVolume: Apply = (body, text, context) => {
  if (/^\/[^:]*$/.test(text)) put(body, "Volumes", [text, {}]);
  else append("Binds", read.bind)(body, text, context);
};

const expose: Apply = (body, text) => {
  body.ExposedPorts = {
    ...(body.ExposedPorts as object),
    ...Object.fromEntries(read.ports(text).map(({ port }) => [port, {}])),
  };
};

const publish: Apply = (body, text, context) => {
  expose(body, text, context);
  const bindings = { ...(body.HostConfig.PortBindings as Record<string, object[]>) };
  for (const { port, ...binding } of read.ports(text)) bindings[port] = [...(bindings[port] ?? []), binding];
  body.HostConfig.PortBindings = bindings;
};

const addDevice: Apply = (body, text, context) => {
  // A name such as nvidia.com/gpu=all follows the Container Device Interface.
  if (!/^[\w.-]+\/[\w.-]+=/.test(text)) return append("Devices", read.device)(body, text, context);
  append("DeviceRequests", () => ({ Driver: "cdi", DeviceIDs: [text] }))(body, text, context);
};

const checkPlatform: Apply = (_body, text) => {
  if (!/^(linux\/)?(amd64|x86_64|arm64|aarch64)(\/v\d)?$/.test(text)) read.expected("linux/amd64 or linux/arm64");
};

/** The flags of `docker run` that `run_args` may hold, and the Engine API fields that they become. */
export const RUN_FLAGS: Record<string, RunFlag> = {
  "--add-host": { apply: append("ExtraHosts", read.extraHost) },
  "--cap-add": { apply: append("CapAdd"), contained: (value) => /^(CAP_)?SYS_PTRACE$/i.test(value) },
  "--cap-drop": { apply: append("CapDrop") },
  "--cgroupns": { apply: set("CgroupnsMode") },
  "--cpu-period": { apply: set("CpuPeriod", read.integer) },
  "--cpu-quota": limit("CpuQuota", read.integer),
  "--cpu-shares": {
    aliases: ["-c"],
    apply: set("CpuShares", read.integer),
    contained: (value) => Number(value) > 0 && Number(value) <= 1024,
  },
  "--cpus": limit("NanoCpus", read.nanoCpus),
  "--cpuset-cpus": { apply: set("CpusetCpus"), contained: (value) => value !== "" },
  "--device": { apply: addDevice },
  "--device-cgroup-rule": { apply: append("DeviceCgroupRules") },
  "--dns": { apply: append("Dns") },
  "--dns-option": { aliases: ["--dns-opt"], apply: append("DnsOptions") },
  "--dns-search": { apply: append("DnsSearch") },
  "--env": { aliases: ["-e"], apply: setVariable, contained: (value) => value.includes("=") },
  "--env-file": { readsFile: true, apply: eachLine(setVariable) },
  "--expose": { apply: expose },
  "--gpus": { apply: append("DeviceRequests", read.gpus) },
  "--group-add": { apply: append("GroupAdd") },
  "--hostname": { aliases: ["-h"], apply: (body, Hostname) => void Object.assign(body, { Hostname }) },
  "--init": { boolean: true, apply: set("Init", read.boolean) },
  "--ipc": { apply: set("IpcMode") },
  "--label": { aliases: ["-l"], apply: setLabel },
  "--label-file": { readsFile: true, apply: eachLine(setLabel) },
  "--memory": { aliases: ["-m"], ...limit("Memory", read.bytes) },
  "--memory-reservation": { apply: set("MemoryReservation", read.bytes) },
  "--memory-swap": limit("MemorySwap", (value) => (value === "-1" ? -1 : read.bytes(value))),
  "--mount": { apply: append("Mounts", read.mount) },
  "--network": { aliases: ["--net"], apply: set("NetworkMode", (value) => /^name=([^,]+)$/.exec(value)?.[1] ?? value) },
  "--oom-score-adj": { apply: set("OomScoreAdj", read.integer) },
  "--pids-limit": limit("PidsLimit", read.integer),
  "--platform": { apply: checkPlatform },
  "--privileged": { boolean: true, apply: set("Privileged", read.boolean) },
  "--publish": { aliases: ["-p"], apply: publish },
  "--publish-all": { aliases: ["-P"], boolean: true, apply: set("PublishAllPorts", read.boolean) },
  "--runtime": { apply: set("Runtime") },
  "--security-opt": { readsFile: true, apply: addSecurityOption },
  "--shm-size": { apply: set("ShmSize", read.bytes), contained: always },
  "--sysctl": { apply: (body, text) => put(body.HostConfig, "Sysctls", read.cut(text, "=")) },
  "--tmpfs": { apply: (body, text) => put(body.HostConfig, "Tmpfs", read.cut(text, ":")) },
  "--ulimit": { apply: setUlimit, contained: isPlainUlimit },
  "--userns": { apply: set("UsernsMode") },
  "--volume": { aliases: ["-v"], apply: addVolume },
  "--volumes-from": { apply: append("VolumesFrom") },
};
