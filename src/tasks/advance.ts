import { errorCode, errorData, refused } from "../common/errors.ts";
import { checkoutOf } from "../git/checkouts.ts";
import type { ObjectId } from "../git/git.ts";
import { followFiles, moveBranch } from "../git/move-branch.ts";
import { branchTip, isAncestor } from "../git/refs.ts";
import { openWorktree } from "../guard/handle.ts";
import { assertOwnHead } from "../guard/head.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { record } from "./record.ts";
import { followSubmodules } from "./submodules.ts";
import { hasWorktree, treeOf } from "./tree.ts";

export interface Advance {
  from: ObjectId;
  to: ObjectId;
  why: string;
}

/** Moves a task's branch to a commit that the host made, with its worktree's files and its sandbox's git. */
export async function advanceTask(core: Core, id: string, move: Advance): Promise<void> {
  await core.locks.branch.run(id, async () => {
    const task = core.store.tasks.get(id);
    const tree = treeOf(core.project, task);
    const follow = async (): Promise<void> => {
      await assertOwnHead(tree);
      const git = await openWorktree(tree);
      await followSubmodules(tree, move.from, move.to, () => followFiles(git, move.from, move.to));
    };
    await moveBranch(core.git, {
      ...move,
      branch: task.branch,
      follow: hasWorktree(core.project, task) ? follow : undefined,
    });
  });
  const sandbox = core.sandboxes.get(id);
  // The move is made. Should this fail, the sandbox catches up before its next turn.
  if (sandbox) await record(core, id, sandbox).catch(() => {});
}

/** Moves a task's target: its parent's branch, or one of the user's wherever that is checked out. */
export async function advanceTarget(core: Core, task: Task, move: Advance): Promise<void> {
  if (task.parent) return advanceTask(core, task.parent, move);
  const checkout = await checkoutOf(core.project, task.target);
  const follow = checkout && ((): Promise<void> => followFiles(checkout, move.from, move.to));
  await moveBranch(core.git, { ...move, branch: task.target, follow });
}

/** Finishes a move that a crash cut short, unless it can no longer be made. Says whether `branch` has the commit. */
export async function resumeMove(
  core: Core,
  branch: string,
  move: Advance,
  make: () => Promise<void>,
): Promise<boolean> {
  const tip = await branchTip(core.git, branch);
  if (tip !== move.from) return tip !== undefined && isAncestor(core.git, move.to, tip);
  try {
    await make();
    return true;
  } catch (error) {
    // The dead daemon's git may still hold a lock; the next tick tries again.
    if (errorCode(error) !== "git" && errorCode(error) !== "moved") return false;
    throw refused(`${branch} cannot be moved yet`, { details: errorData(error).details });
  }
}
