import { errorCode, errorData, refused } from "../common/errors.ts";
import { count, keepFirst, keepStart, printable } from "../common/text.ts";
import type { Settings } from "../config/schema.ts";
import { loadSettings } from "../config/settings.ts";
import { changesBetween } from "../git/changes.ts";
import { isEnabled, readGitConfig } from "../git/config.ts";
import type { ObjectId } from "../git/git.ts";
import { FALLBACK_IDENTITY, identityEnv, userIdentity } from "../git/identity.ts";
import { mergeTrees } from "../git/merge.ts";
import { branchRef, commitTree, type NewCommit, resolveAll } from "../git/refs.ts";
import { assertNoConflicts } from "../guard/conflicts.ts";
import { assertSound } from "../guard/guards.ts";
import type { Task } from "../store/tasks.ts";
import { advanceTarget } from "./advance.ts";
import type { Core } from "./core.ts";
import { endTask, withoutLandings } from "./end.ts";
import { checkLanding } from "./landing-checks.ts";
import { applyFilters } from "./landing-filters.ts";
import { runPreAccept } from "./pre-accept.ts";
import { assertResting, enqueue } from "./queue.ts";
import { settle, verifyMerge } from "./record.ts";
import { saveSubmodules } from "./record-submodules.ts";
import { mergePartner, withEdits, withFork } from "./revision.ts";
import { syncTask } from "./sync.ts";
import { mayHoldEdits, treeOf } from "./tree.ts";
import { targetGone } from "./worktree.ts";

/** How often accept merges again when the target moves under it. */
const MAX_RACES = 10;
const MAX_SUMMARY = 4000;

export interface AcceptOptions {
  /** Keeps the task's commits, under a merge commit. */
  merge?: boolean;
  message?: string;
  /** The commit that was reviewed. If the task is no longer at it, nothing lands. */
  reviewed?: ObjectId;
  approveFiles?: string[];
  /** Sends a conflict or a failed check back to the agent. */
  resolve?: boolean;
  /** Makes the commit, signed, at the user's own terminal. */
  sign?(commit: NewCommit): Promise<ObjectId>;
  progress(line: string): void;
  signal: AbortSignal;
}

export interface Accepted {
  result: "landed" | "empty" | "already";
  commit: ObjectId | null;
}

/** The agent's last account of its work. */
export function summaryOf(core: Core, task: Task): string {
  const reply = core.store.turns.of(task.id).findLast(({ number, outcome }) => number !== null && outcome === "done");
  return keepStart(printable(reply?.text ?? ""), MAX_SUMMARY);
}

/** Merges `work` into the target as it is now, and moves the target. Returns the new commit, if there is anything new. */
async function land(
  core: Core,
  task: Task,
  work: ObjectId,
  settings: Settings,
  options: AcceptOptions,
): Promise<ObjectId | null> {
  const { git, store, project } = core;
  if (task.parent) await verifyMerge(core, task.parent, await settle(core, task.parent));
  const ref = branchRef(task.target);
  const [[from], config] = await Promise.all([resolveAll(git, [ref]), readGitConfig(git)]);
  if (!from) throw targetGone(task);
  const forked = await withFork(git, task, work, from);
  if (options.merge && forked.fork) {
    const whose = task.fork ? "those of a parent that has ended" : `some that ${task.target} no longer has`;
    const hint = "Accept it without --merge, which lands only its own changes.";
    throw refused(`the commits of ${task.code} include ${whose}`, { hint });
  }
  const [{ tree: merged, conflicts }, [unchanged]] = await Promise.all([
    mergeTrees(git, await mergePartner(git, forked, from), work),
    resolveAll(git, [`${from}^{tree}`]),
  ]);
  if (conflicts.length > 0) {
    throw refused(`${task.code} conflicts with ${task.target} in ${count(conflicts.length, "file")}`, {
      code: "conflict",
      details: keepFirst(conflicts),
      hint: `Nothing was changed. Run \`lazy sync ${task.code}\` to have its agent resolve them.`,
    });
  }
  const changes = await changesBetween(git, from, merged);
  const tree = await applyFilters(core, {
    task,
    config,
    from,
    tree: merged,
    changes,
    history: options.merge ? work : undefined,
  });
  if (tree === unchanged) return null;
  const identity = userIdentity(config, project.env) ?? (task.parent ? FALLBACK_IDENTITY : undefined);
  if (!identity) {
    throw refused("git does not know who you are, and the commit that lands is yours", {
      hint: 'Run `git config --global user.name "Your Name"` and `git config --global user.email you@example.com`.',
    });
  }
  const sign = !task.parent && isEnabled(config, "commit.gpgsign") ? (options.sign ?? null) : undefined;
  if (sign === null)
    throw refused("commits here are signed, which takes your terminal", {
      hint: `Run \`lazy accept ${task.code}\` there.`,
    });
  const commit = {
    tree,
    parents: options.merge ? [from, work] : [from],
    message: options.message ?? `${task.goal}\n\n${summaryOf(core, task)}`,
  };
  const unsigned = await commitTree(git, commit, { env: identityEnv(identity) });
  const landing = {
    task,
    settings,
    from,
    to: unsigned,
    keepsCommits: Boolean(options.merge),
    approvedFiles: options.approveFiles ?? [],
  };
  await checkLanding(core, landing, changes);
  await runPreAccept(core, landing, options.progress, options.signal);
  const to = sign ? await sign(commit) : unsigned;
  options.signal.throwIfAborted();
  store.tasks.update(task.id, { intent: { type: "land", from, to } });
  await advanceTarget(core, task, { from, to, why: `lazy: accept ${task.code}` }).catch((error: unknown) => {
    store.tasks.update(task.id, { intent: null });
    throw error;
  });
  return to;
}

/** Completes a task whose commit is on its target. */
export function completeTask(core: Core, id: string, landed: ObjectId | null): Promise<void> {
  const { target } = core.store.tasks.get(id);
  const note = landed
    ? `Accepted into ${target} as ${landed.slice(0, 12)}.`
    : `Accepted; ${target} already had everything.`;
  return endTask(core, id, { status: "complete", note, landed });
}

/** Hands what kept a task from landing to its agent. The task then waits for another look. */
async function sendBack(core: Core, task: Task, settings: Settings, error: unknown): Promise<never> {
  const { store } = core;
  const { message, details = [] } = errorData(error);
  if (task.resolves >= settings.limits.resolve_attempts) {
    const hint = `It has been sent back ${count(task.resolves, "time")} ([limits] resolve_attempts). Give it feedback with \`lazy unblock ${task.code}\`.`;
    throw refused(message, { code: errorCode(error), details, hint });
  }
  const { result } = await syncTask(core, task);
  if (result !== "resolving") {
    const text = `Your work cannot land: ${message}. Your branch now has ${task.target} merged in. Fix this:\n${details.map((line) => `> ${line}`).join("\n")}`;
    store.turns.add({ task: task.id, role: "system", kind: "feedback", text, pending: 1 });
    enqueue(core, store.tasks.get(task.id));
  }
  store.tasks.update(task.id, { resolves: task.resolves + 1 });
  throw refused(message, {
    code: "sent-back",
    details,
    hint: `Its agent is working on that. Run \`lazy wait ${task.code}\`, look again, then accept.`,
  });
}

/** All of a resting task's work as one commit. Refuses a worktree that is unsound, or in the middle of a merge. */
export async function gatherWork(core: Core, task: Task, settings: Settings): Promise<ObjectId> {
  const { id } = task;
  const tree = treeOf(core.project, task, settings.guard.allow_nested);
  const isThere = mayHoldEdits(core.project, task);
  const [recorded] = await Promise.all([settle(core, id), isThere && assertSound(tree, { nested: true })]);
  await verifyMerge(core, id, recorded);
  await saveSubmodules(core, task, recorded.tip);
  const work = await withEdits(core, core.store.tasks.get(id), recorded.tip);
  if (work !== recorded.tip) await assertNoConflicts(tree);
  return work;
}

/** Waits for the task's turn in its target's queue, and lands it there. */
async function queueAndLand(core: Core, asked: Task, settings: Settings, options: AcceptOptions): Promise<Accepted> {
  const { id, code, target } = asked;
  const work = await gatherWork(core, asked, settings);
  if (options.reviewed && !work.startsWith(options.reviewed)) {
    throw refused(`${code} has changed since it was reviewed`, {
      code: "task-moved",
      hint: "Nothing was changed. Look at it again.",
    });
  }
  if (settings.checks.pre_accept && core.locks.target.isBusy(target))
    options.progress(`Waiting for the tasks that are ahead of ${code} on their way to ${target}.`);
  const commit = await core.locks.target.run(target, async () => {
    const task = core.store.tasks.get(id);
    // Whoever may land it on its parent may not, for that, land it on the parent's own target.
    if (task.target !== target) {
      const hint = "Nothing was changed. Look at it again.";
      throw refused(`the parent of ${code} has ended, so it now lands on ${task.target}`, { hint });
    }
    for (let races = 0; ; races++) {
      options.signal.throwIfAborted();
      try {
        const landed = await land(core, task, work, settings, options);
        // Its parent must not end, and hand it on, between the two.
        if (task.parent) await completeTask(core, id, landed);
        return landed;
      } catch (error) {
        if (errorCode(error) !== "moved" || races === MAX_RACES) throw error;
      }
    }
  });
  if (!asked.parent) await completeTask(core, id, commit);
  return { result: commit ? "landed" : "empty", commit };
}

/** Lands a task on its target. The caller holds the task. */
export async function acceptTask(core: Core, asked: Task, options: AcceptOptions): Promise<Accepted> {
  if (asked.status === "complete") return { result: "already", commit: asked.landed };
  assertResting(asked);
  const settings = loadSettings(core.project);
  try {
    return await withoutLandings(core, asked, options.progress, () => queueAndLand(core, asked, settings, options));
  } catch (error) {
    if (!options.resolve || (errorCode(error) !== "conflict" && errorCode(error) !== "check-failed")) throw error;
    return sendBack(core, core.store.tasks.get(asked.id), settings, error);
  }
}
