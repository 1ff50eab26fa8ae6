import { existsSync } from "node:fs";
import { join } from "node:path";
import { SANDBOX_HOME } from "../config/project.ts";
import { followFiles, followIndex } from "../git/move-branch.ts";
import { branchTip } from "../git/refs.ts";
import { openWorktree } from "../guard/handle.ts";
import { placesOf } from "../runner/places.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { clean, moveFolder, takeDown } from "./take-down.ts";
import { treeOf } from "./tree.ts";
import { ensureWorktree } from "./worktree.ts";

/** Brings an abandoned task back with its branch, its uncommitted edits and its session. The caller holds the task. */
export async function reopenTask(core: Core, { id, intent }: Task): Promise<void> {
  const { store, project } = core;
  if (intent?.type === "take-down") await takeDown(core, id);
  await clean(core, id);
  const task = store.tasks.get(id);
  const { head, saved } = task;
  let note = "Reopened.";
  if (head) {
    await (await ensureWorktree(core, id)).checkout;
    const edits = saved !== head && saved;
    if (edits && (await branchTip(core.git, task.branch)) !== head) {
      note += ` Its branch has moved, so its uncommitted edits were not put back: \`git cherry-pick -n ${edits}\` does that.`;
    } else if (edits) {
      const git = await openWorktree(treeOf(project, task));
      await followFiles(git, head, edits);
      await followIndex(git, null, head);
    }
    const { archive, worktree } = placesOf(project, task);
    if (existsSync(join(archive, "home"))) await moveFolder(join(archive, "home"), join(worktree, SANDBOX_HOME));
  }
  store.transaction(() => {
    store.tasks.update(id, { status: head ? "blocked" : "backlog", reason: null, saved: null });
    store.turns.addNote(id, note);
  });
}
