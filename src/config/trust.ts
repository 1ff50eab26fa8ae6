import { rmSync } from "node:fs";
import { join } from "node:path";
import { readText, writeAtomic } from "../common/files.ts";
import { isContained, parseRunArgs } from "../docker/run-args.ts";
import type { Project } from "./project.ts";
import type { Layer } from "./read.ts";
import type { Profile, Settings } from "./schema.ts";

const NETWORK_REACH = ["none", "allowlist", "open"];

/** Settings that name a program to run: harmless in a container, and not on the host. */
const runsProgram = (section: string, key: string, value: unknown): boolean =>
  (section === "checks" && key !== "timeout_minutes") || (section === "agents" && "command" in (value as Profile));

/** Replacing one of the user's profiles could send a local model's work to a vendor. */
function isHarmlessProfile({ endpoint, credential }: Profile, replaced: Profile | undefined): boolean {
  return !endpoint && !credential && !replaced?.endpoint;
}

/** Whether a repository may set this without asking: it acts only inside the container, or tightens the user's own. */
function isHarmless(section: string, key: string, value: unknown, user: Settings): boolean {
  switch (section) {
    case "agent":
    case "checks":
    case "permissions":
      return true;
    case "agents":
      return isHarmlessProfile(value as Profile, user.agents[key]);
    case "runner":
      return value === "docker" || value === user.runner.type;
    case "limits":
      return (value as number) <= (user.limits[key as keyof Settings["limits"]] ?? Number.POSITIVE_INFINITY);
  }
  switch (`${section}.${key}`) {
    case "docker.dockerfile":
    case "docker.build_inputs":
      return true;
    case "docker.run_args":
      return parseRunArgs(value as string[]).every(isContained);
    case "docker.network":
      return NETWORK_REACH.indexOf(value as string) <= NETWORK_REACH.indexOf(user.docker.network);
    case "docker.allow_hosts":
      return (
        user.docker.network === "open" || (value as string[]).every((host) => user.docker.allow_hosts.includes(host))
      );
    case "docker.build_network":
      return value === "none" || value === user.docker.build_network;
    default:
      return false;
  }
}

const lineOf = (section: string, key: string, value: unknown): string => `${section}.${key} = ${JSON.stringify(value)}`;

export function withoutLines(layer: Layer, lines: string[]): Layer {
  const sections = Object.entries(layer).map(([section, table]) => {
    const kept = Object.entries(table).filter(([key, value]) => !lines.includes(lineOf(section, key, value)));
    return [section, Object.fromEntries(kept)];
  });
  return Object.fromEntries(sections);
}

/** The lines of a repository's settings that take effect only once the user has agreed to them. */
export function needingTrust(layer: Layer, user: Settings): string[] {
  const onHost = (layer.runner?.type ?? user.runner.type) === "host-process";
  return Object.entries(layer).flatMap(([section, table]) =>
    Object.entries(table)
      .filter(([key, value]) => !isHarmless(section, key, value, user) || (onHost && runsProgram(section, key, value)))
      .map(([key, value]) => lineOf(section, key, value)),
  );
}

const trustFile = (project: Project): string => join(project.home, "trust", `${project.id}.json`);

export function trustedLines(project: Project): string[] {
  return JSON.parse(readText(trustFile(project)) ?? "[]");
}

/** Replaces what the user has agreed to for this project. */
export function setTrusted(project: Project, lines: string[]): void {
  if (lines.length === 0) rmSync(trustFile(project), { force: true });
  else writeAtomic(trustFile(project), JSON.stringify(lines, null, 2));
}
