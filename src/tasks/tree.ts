import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { refused } from "../common/errors.ts";
import { shellWord } from "../common/text.ts";
import type { Project } from "../config/project.ts";
import { branchRef } from "../git/refs.ts";
import { lostFolders, readPointer } from "../guard/pointers.ts";
import type { TaskTree } from "../guard/tree.ts";
import { placesOf } from "../runner/places.ts";
import type { Task } from "../store/tasks.ts";

/** A task as the guards see it. `allowNested` matters only to those that look for nested repositories. */
export function treeOf(project: Project, task: Task, allowNested: string[] = []): TaskTree {
  const { worktree, adminDir } = placesOf(project, task);
  const { id, code, branch } = task;
  return { project, id, code, branch, path: worktree, adminDir, base: branchRef(task.target), allowNested };
}

/** False before the first start, and if somebody removed it by hand. */
export function hasWorktree(project: Project, task: Task): boolean {
  const folder = task.worktree && dirname(task.worktree);
  // Taking it for lost would leave its uncommitted edits behind.
  if (folder && folder !== project.worktreesDir && basename(folder) === project.id && existsSync(`${task.worktree}`)) {
    throw refused(`the worktree of ${task.code} lies under another LAZY_HOME`, {
      hint: `Set LAZY_HOME=${shellWord(dirname(dirname(folder)))}, then run \`lazy daemon restart\`.`,
    });
  }
  return task.worktree !== null && lostFolders(treeOf(project, task)).length === 0;
}

/** Also true of files whose git directory is gone. The guards refuse those, since nobody can tell what is unsaved. */
export function mayHoldEdits(project: Project, task: Task): boolean {
  return hasWorktree(project, task) || (task.worktree !== null && existsSync(treeOf(project, task).path));
}

/** Whether the container's own HEAD file names something other than the task's branch. It runs no git. */
export function hasStrayPrivateHead(project: Project, task: Task): boolean {
  const { privateDir, adminDir } = placesOf(project, task);
  if (task.runner !== "docker" || !existsSync(join(privateDir, "ready"))) return false;
  return (
    readPointer(join(privateDir, "common", "worktrees", basename(adminDir), "HEAD")) !==
    `ref: ${branchRef(task.branch)}\n`
  );
}
