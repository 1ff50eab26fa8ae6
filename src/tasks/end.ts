import { errorText } from "../common/errors.ts";
import type { ObjectId } from "../git/git.ts";
import { branchTip } from "../git/refs.ts";
import { refuseFindings } from "../guard/finding.ts";
import { inspectGitFiles } from "../guard/handle.ts";
import { isFinished } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { assertNotPairing, halt } from "./queue.ts";
import { takeDown } from "./take-down.ts";
import { hasWorktree, treeOf } from "./tree.ts";

export interface End {
  status: "complete" | "abandoned";
  note?: string;
  landed?: ObjectId | null;
}

/** Where each subtask left the task's branch. */
async function forksOf(core: Core, task: Task): Promise<Map<string, ObjectId>> {
  const forks = new Map<string, ObjectId>();
  for (const child of core.store.tasks.children(task.id)) {
    if (!child.head || child.status === "complete") continue;
    const [own, other] = await Promise.all([branchTip(core.git, task.branch), branchTip(core.git, child.branch)]);
    const base = await core.git.run(["merge-base", own ?? task.head ?? child.head, other ?? child.head], {
      allow: [1],
    });
    if (base) forks.set(child.id, child.fork ?? base);
  }
  return forks;
}

/**
 * Ends a task, and hands its subtasks to its own target. The state and the intent are stored in one step; if taking the
 * worktree down then fails, the tick tries again. The caller holds the task.
 */
export async function endTask(core: Core, id: string, { status, note, landed }: End): Promise<void> {
  const { store } = core;
  const task = store.tasks.get(id);
  const forks = await forksOf(core, task);
  store.transaction(() => {
    const reason = status === "abandoned" ? note : null;
    store.tasks.update(id, { status, landed, reason, progress: null, retryAt: null, intent: { type: "take-down" } });
    store.requests.closeQuestions(id);
    if (note) store.turns.addNote(id, note);
    for (const child of store.tasks.children(id).filter((each) => each.status !== "complete")) {
      store.tasks.update(child.id, { parent: task.parent, target: task.target, fork: forks.get(child.id) });
      store.turns.addNotice(
        child.id,
        `The parent task ${task.code} is ${status}, so this task now lands on ${task.target}.`,
      );
    }
    if (task.parent && landed && !isFinished(store.tasks.get(task.parent).status)) {
      store.turns.addNotice(task.parent, `The subtask ${task.code} was accepted into your branch.`);
    }
  });
  await takeDown(core, id).catch((error: unknown) => {
    core.log(`taking down ${task.code}: ${errorText(error)}`);
    store.tasks.update(id, { progress: `its worktree is still there: ${errorText(error)}` });
  });
}

/** Stops whatever runs in a task that is about to lose its worktree, and refuses if its work could not be saved. */
export async function clearOut(core: Core, task: Task, why: string): Promise<void> {
  assertNotPairing(task);
  await halt(core, task.id, why);
  if (hasWorktree(core.project, task)) refuseFindings(task.code, inspectGitFiles(treeOf(core.project, task)));
}
