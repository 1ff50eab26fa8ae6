import { existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { harnessOf } from "../agents/registry.ts";
import { abortable } from "../common/async.ts";
import { errorCode, refused } from "../common/errors.ts";
import { sha256 } from "../common/text.ts";
import type { Settings } from "../config/schema.ts";
import { loadSettings, resolveProfile } from "../config/settings.ts";
import { placesOf } from "../runner/places.ts";
import type { SandboxPlan, Transport } from "../runner/runner.ts";
import { Sandbox } from "../runner/sandbox.ts";
import { isFinished } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { isSandboxDeath } from "./patience.ts";
import { hasWorktree } from "./tree.ts";
import { ensureWorktree } from "./worktree.ts";

export interface SandboxNeeds {
  /** Replaces a sandbox whose image or settings are out of date. Only for the start of a turn or a pairing. */
  refresh?: boolean;
  progress?: (line: string) => void;
  signal?: AbortSignal;
}

const REPLACED = "The sandbox was replaced. What was installed or running outside the worktree is gone.";

/** Begins a sandbox's fingerprint. A turn may run in an old image, but never within other walls than these. */
function wallsOf({ runner, docker }: Settings): string {
  const walls = runner.type === "docker" ? [docker.network, docker.run_args] : [];
  return sha256(JSON.stringify([runner.type, ...walls])).slice(0, 12);
}

async function adopt(core: Core, id: string, transport: Transport): Promise<Sandbox> {
  const sandbox = await Sandbox.connect(transport, core.serviceFor(id));
  core.sandboxes.set(id, sandbox);
  sandbox.link.closed.then(() => core.sandboxes.get(id) === sandbox && core.sandboxes.delete(id));
  return sandbox;
}

/** The caller holds the sandbox's lock. */
async function running(core: Core, task: Task): Promise<Sandbox | undefined> {
  const linked = core.sandboxes.get(task.id);
  if (linked?.link.isOpen) return linked;
  // Without a fingerprint its start was cut short, and its git directory may lack the index.
  const transport = task.runner && task.fingerprint && (await core.runners[task.runner].reconnect(task));
  if (!transport) return undefined;
  try {
    return await adopt(core, task.id, transport);
  } catch (error) {
    if (errorCode(error) !== "no-agent") throw error;
    // A link that broke because the engine went away says nothing about the container.
    (await core.runners[task.runner ?? "docker"].reconnect(task))?.stream.destroy();
    await discard(core, task);
    return undefined;
  }
}

/** The caller holds the sandbox's lock. */
async function discard(core: Core, task: Task): Promise<void> {
  core.sandboxes.get(task.id)?.link.close();
  core.sandboxes.delete(task.id);
  if (task.runner) await core.runners[task.runner].remove(task);
  core.store.tasks.update(task.id, { runner: null, container: null, fingerprint: null, prepared: null });
}

/** The task's sandbox if it is running. It starts nothing. */
export function findSandbox(core: Core, id: string): Promise<Sandbox | undefined> {
  return core.locks.sandbox.run(id, () => running(core, core.store.tasks.get(id)));
}

/** Ends the sandbox for good. The worktree and the private git directory stay. */
export function removeSandbox(core: Core, id: string): Promise<void> {
  return core.locks.sandbox.run(id, () => discard(core, core.store.tasks.get(id)));
}

/** Keeps a private git directory that can no longer be read, or reached, in the task's archive. Returns where. */
export function archivePrivateGit(core: Core, task: Task): string | undefined {
  const { privateDir, archive } = placesOf(core.project, task);
  if (!existsSync(privateDir)) return undefined;
  const kept = join(archive, `git-${Date.now()}`);
  mkdirSync(archive, { recursive: true });
  renameSync(privateDir, kept);
  return kept;
}

async function mountsHold(sandbox: Sandbox): Promise<boolean> {
  try {
    await sandbox.call("checkMounts", null);
    return true;
  } catch (error) {
    if (errorCode(error) === "mount-lost" || errorCode(error) === "link-lost") return false;
    throw error;
  }
}

/** The caller holds the sandbox's lock. The runner is stored first, so that a crash leaves nothing unaccounted for. */
async function start(core: Core, id: string, runner: Task["runner"], plan: SandboxPlan): Promise<Sandbox> {
  const { tasks } = core.store;
  const { checkout } = await ensureWorktree(core, id);
  // A container's git directory would miss all that happens from here on, and later pass for the newer side.
  const kept = plan.container === null && archivePrivateGit(core, tasks.get(id));
  if (kept && tasks.get(id).unrecorded)
    core.store.turns.addNotice(id, `The container's git directory, with any commits not yet recorded, is in ${kept}.`);
  const task = tasks.update(id, { runner, container: plan.container });
  try {
    const { transport, isNew } = await plan.start(task, checkout);
    tasks.update(id, { fingerprint: plan.fingerprint, prepared: isNew ? null : undefined });
    return await adopt(core, id, transport);
  } catch (error) {
    await checkout.catch(() => {});
    await discard(core, task).catch(() => {});
    throw error;
  }
}

/** The task's sandbox, with its worktree: the running one, a stopped one woken, or a new one. */
export async function ensureSandbox(core: Core, id: string, needs: SandboxNeeds = {}): Promise<Sandbox> {
  const { project, store } = core;
  const { refresh = false, progress = () => {}, signal } = needs;
  if (!refresh && hasWorktree(project, store.tasks.get(id))) {
    const sandbox = await findSandbox(core, id);
    if (sandbox) return sandbox;
  }
  const settings = loadSettings(project);
  const profile = resolveProfile(settings, store.tasks.get(id));
  const request = {
    task: store.tasks.get(id),
    settings,
    install: harnessOf(profile).install(profile),
    progress,
    signal,
  };
  const planned = await abortable(core.runners[settings.runner.type].plan(request), signal);
  const walls = wallsOf(settings);
  const plan = { ...planned, fingerprint: `${walls} ${planned.fingerprint}` };
  return core.locks.sandbox.run(id, async () => {
    const task = store.tasks.get(id);
    if (isFinished(task.status) && task.intent?.type !== "take-down") throw refused(`${task.code} is ${task.status}`);
    const found = await running(core, task);
    if (refresh && found?.sessions && !task.fingerprint?.startsWith(walls)) {
      throw refused(`the runner, network or run_args of ${task.code} have changed, and somebody is in its shell`, {
        hint: `End that session, then run \`lazy resume ${task.code}\`.`,
      });
    }
    const isCurrent = task.fingerprint === plan.fingerprint || (found && (!refresh || found.sessions > 0));
    const isSound = hasWorktree(project, task) && (!found || (await mountsHold(found)));
    if (found && isCurrent && isSound) return found;
    if (task.runner && !(isCurrent && isSound)) {
      await discard(core, task);
      if (task.fingerprint) store.turns.addNotice(id, REPLACED);
    } else if (task.runner) {
      try {
        return await start(core, id, settings.runner.type, plan);
      } catch (error) {
        // A container that is being killed or removed cannot be woken.
        if (!isSandboxDeath(error) || errorCode(error) === "no-engine") throw error;
        store.turns.addNotice(id, REPLACED);
      }
    }
    return start(core, id, settings.runner.type, plan);
  });
}
