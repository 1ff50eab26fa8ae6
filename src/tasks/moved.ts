import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorText } from "../common/errors.ts";
import { readText } from "../common/files.ts";
import { PROJECT_MARKER } from "../config/project.ts";
import { inspectSettings } from "../config/settings.ts";
import { repairTree } from "../guard/guards.ts";
import { repairPointers } from "../guard/pointers.ts";
import type { Task } from "../store/tasks.ts";
import { type Core, withTask } from "./core.ts";
import { removeSandbox } from "./sandboxes.ts";
import { hasWorktree, treeOf } from "./tree.ts";

/** Its sandbox knows only the old paths, and its submodules' `.git` files lead there. */
async function settleIn(core: Core, task: Task): Promise<void> {
  if (task.status === "working") return;
  await removeSandbox(core, task.id);
  const { allow_nested } = inspectSettings(core.project).agreed.guard;
  await repairTree(treeOf(core.project, task, allow_nested), { held: false, scan: true });
}

/** The folder of worktrees is named after the repository's place, so after a move they are fetched from the old one. */
export function adoptMovedWorktrees(core: Core): void {
  const { project, store } = core;
  for (const task of store.tasks.where("worktree IS NOT NULL")) {
    const [before, tree] = [task.worktree ?? "", treeOf(project, task)];
    const owner = before !== tree.path && readText(join(dirname(before), PROJECT_MARKER));
    if (!owner || owner === project.root) continue;
    if (existsSync(join(owner, ".git"))) {
      // The old repository is still there, so this one is a copy, and neither worktree nor sandbox is its own.
      store.tasks.update(task.id, { worktree: null, runner: null, container: null, fingerprint: null });
      store.turns.addNotice(
        task.id,
        `The project is a copy. Uncommitted edits stayed with the original, in ${before}.`,
      );
      continue;
    }
    mkdirSync(project.worktreesDir, { recursive: true });
    writeFileSync(join(project.worktreesDir, PROJECT_MARKER), project.root);
    if (existsSync(before) && !existsSync(tree.path)) renameSync(before, tree.path);
    if (!hasWorktree(project, store.tasks.update(task.id, { worktree: tree.path }))) continue;
    repairPointers(tree);
    store.turns.addNotice(task.id, `The project was moved, so the worktree is now ${tree.path}.`);
    withTask(core, task.id, (current) => settleIn(core, current)).catch((error: unknown) =>
      core.log(`moving ${task.code}: ${errorText(error)}`),
    );
  }
}
