import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { refused } from "../common/errors.ts";
import { SANDBOX_HOME } from "../config/project.ts";
import { inspectSettings, resolveProfile } from "../config/settings.ts";
import { currentBranch } from "../git/refs.ts";
import { placesOf } from "../runner/places.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { endTask } from "./end.ts";
import { clean, moveFolder, takeDown } from "./take-down.ts";
import { ensureWorktree } from "./worktree.ts";

/** No task's code can start with an underscore. */
const CODE = "_builder";

export interface BuilderChoice {
  agent?: string;
  model?: string;
  effort?: string;
  /** Begins a new session instead of resuming the last. */
  fresh?: boolean;
  /** An earlier session to resume. */
  resume?: string;
}

/** The builder is one hidden task, which has a worktree and a branch only while it runs. */
export function builderTask({ store }: Core): Task {
  const fields = { code: CODE, goal: "Plan the project's work", agent: "", branch: `lazy/${CODE}`, target: "" };
  return store.tasks.withCode(CODE) ?? store.tasks.add({ kind: "builder", status: "abandoned", ...fields });
}

/** Gives the builder the project's current files, and the sessions of its earlier runs. The caller holds it. */
export async function wakeBuilder(core: Core, { id, status, agent: last }: Task, choice: BuilderChoice): Promise<Task> {
  const { store, project } = core;
  if (status === "pairing") throw refused("the builder is open in another terminal", { hint: "End that session." });
  const { settings } = inspectSettings(project);
  const { agent = settings.agent.agent_id, model = null, effort = null, fresh, resume } = choice;
  resolveProfile(settings, { agent });
  const target = await currentBranch(core.git);
  if (!target) throw refused("HEAD is detached, so the builder has no branch to plan for", { hint: "Check one out." });
  const sessions = store.conversations.of(id).filter((each) => each.agent === agent);
  if (resume && !sessions.some(({ session }) => session === resume)) {
    const details = sessions.map(({ session, updatedAt }) => `${session}  ${new Date(updatedAt).toISOString()}`);
    throw refused(`the builder has no ${agent} session ${resume}`, { details: details.slice(-10) });
  }
  if (status !== "abandoned") await endTask(core, id, { status: "abandoned" });
  if (store.tasks.get(id).intent?.type === "take-down") await takeDown(core, id);
  await clean(core, id);
  const session = resume ?? (fresh || agent !== last ? null : undefined);
  const task = store.tasks.update(id, {
    status: "backlog",
    head: null,
    start: null,
    target,
    agent,
    model,
    effort,
    session,
  });
  await (await ensureWorktree(core, id)).checkout;
  const { archive, worktree } = placesOf(project, task);
  // It is mounted writable, so it must never be a link that the repository brought.
  rmSync(join(worktree, SANDBOX_HOME), { recursive: true, force: true });
  if (existsSync(join(archive, "home"))) await moveFolder(join(archive, "home"), join(worktree, SANDBOX_HOME));
  return store.tasks.get(id);
}
