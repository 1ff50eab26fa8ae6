import type { Env } from "../common/env.ts";
import { refused } from "../common/errors.ts";
import { VERSION } from "../common/version.ts";
import { findPlace } from "../config/place.ts";
import type { Project } from "../config/project.ts";
import { HARNESS_NAMES, type Settings } from "../config/schema.ts";
import { loadSettings } from "../config/settings.ts";
import { connectEngine } from "../docker/engine.ts";
import { stageImages } from "../image/ensure.ts";
import { installOf } from "../image/install.ts";
import { agentPlatform, OWN_PLATFORM, reinstallAgentBinary } from "../runner/agent-binary.ts";
import { assertIntact, backUpStore } from "../store/backup.ts";
import { readStore } from "../store/store.ts";
import { DaemonClient } from "./client.ts";

export interface UpgradeOptions {
  force: boolean;
  signal: AbortSignal;
  progress(line: string): void;
}

export interface Upgrade {
  version: string;
  images: string[];
  agent: string;
  backup: string | null;
  /** The new daemon's process id; null outside a repository. */
  daemon: number | null;
}

/** The default agent, and those of open tasks that still have a profile. */
function agentsInUse(project: Project, settings: Settings): string[] {
  const { db, tasks } = readStore(project);
  const used = tasks.open().map(({ agent }) => agent);
  db.close();
  const known: string[] = [...HARNESS_NAMES, ...Object.keys(settings.agents)];
  return [...new Set([settings.agent.agent_id, ...used.filter((agent) => known.includes(agent))])];
}

async function assertNobodyInside(daemon: DaemonClient | undefined, force: boolean): Promise<void> {
  if (force || !(await daemon?.status())?.sessions) return;
  throw refused("somebody is in a task's shell or pairing, and restarting the daemon would hang up on them", {
    hint: "Nothing was changed. End that session, or add --force.",
  });
}

/** All that can fail comes first, and is invisible to tasks. Only then is the daemon restarted and the images named. */
export async function upgradeProject(
  cwd: string,
  env: Env,
  { force, signal, progress }: UpgradeOptions,
): Promise<Upgrade> {
  const { project, noRepository } = findPlace(cwd, env);
  const settings = loadSettings(project);
  const daemon = noRepository ? undefined : new DaemonClient(project, progress);
  assertIntact(project);
  await assertNobodyInside(daemon, force);

  const engine = settings.runner.type === "docker" ? await connectEngine(env) : undefined;
  const platform = engine ? agentPlatform(engine.arch, settings.docker.run_args) : OWN_PLATFORM;
  const installs = agentsInUse(project, settings).map((name) => installOf(settings, name));
  const staged =
    engine && (await stageImages({ engine, project, settings, progress, signal, rebuild: "scratch" }, installs));
  try {
    await assertNobodyInside(daemon, force);
    signal.throwIfAborted();
    // Each build has a path of its own, so the old daemon's agent stays.
    const agent = await reinstallAgentBinary(project.home, platform);
    const backup = backUpStore(project) ?? null;
    // The new daemon migrates the store, in one transaction.
    const restarted = await daemon?.restart();
    await staged?.commit();
    const images = [...new Set(staged?.images.map(({ name }) => name))];
    return { version: VERSION, images, agent, backup, daemon: restarted?.pid ?? null };
  } catch (error) {
    await staged?.discard().catch(() => {});
    throw error;
  }
}
