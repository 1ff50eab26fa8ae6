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

/** Runs `work` while no subtask can land on the task. Such a landing would be lost if the task ended meanwhile. */
export function withoutLandings<T>(
  core: Core,
  task: Task,
  progress: (line: string) => void,
  work: () => Promise<T>,
): Promise<T> {
  if (core.locks.target.isBusy(task.branch)) progress(`Waiting for a subtask that is landing on ${task.code}.`);
  return core.locks.target.run(task.branch, work);
}

/** Calls `store` with the task's last commit, at a moment when none of its subtasks is making a branch from it. */
async function withSubtasksStill(core: Core, task: Task, store: (tip?: ObjectId) => void): Promise<void> {
  const children = core.store.tasks.children(task.id);
  if (children.length === 0) return store();
  const hold = async ([child, ...others]: Task[]): Promise<void> => {
    if (child) return core.locks.branch.run(child.id, () => hold(others));
    store((await branchTip(core.git, task.branch)) ?? task.head ?? undefined);
  };
  await core.locks.task.run("create", () => hold(core.store.tasks.children(task.id).filter(({ head }) => !head)));
}

function storeEnd({ store }: Core, task: Task, { status, note, landed }: End, tip?: ObjectId): void {
  const { id } = task;
  const reason = status === "abandoned" ? note : null;
  const { parent, target } = store.tasks.update(id, {
    status,
    landed,
    reason,
    progress: null,
    retryAt: null,
    intent: { type: "take-down" },
  });
  store.requests.closeQuestions(id);
  if (note) store.turns.addNote(id, note);
  for (const child of store.tasks.children(id).filter((each) => each.status !== "complete")) {
    const fork = child.head || child.start ? (child.fork ?? tip) : null;
    store.tasks.update(child.id, { parent, target, fork, standing: null });
    store.turns.addNotice(child.id, `The parent task ${task.code} is ${status}, so this task now lands on ${target}.`);
  }
  if (parent && landed && !isFinished(store.tasks.get(parent).status)) {
    store.turns.addNotice(parent, `The subtask ${task.code} was accepted into your branch.`);
    store.tasks.update(parent, { verdict: null });
  }
}

/**
 * Ends a task, and hands its subtasks to its own target. The state and the intent are stored in one step; if taking the
 * worktree down then fails, the tick tries again. The caller holds the task.
 */
export async function endTask(core: Core, id: string, end: End): Promise<void> {
  const { store } = core;
  const task = store.tasks.get(id);
  await withSubtasksStill(core, task, (tip) => store.transaction(() => storeEnd(core, task, end, tip)));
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
