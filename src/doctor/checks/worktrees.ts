import { readdirSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../../common/files.ts";
import { count, keepFirst } from "../../common/text.ts";
import { isFinished } from "../../store/status.ts";
import { hasWorktree } from "../../tasks/tree.ts";
import { type Check, listing, ok, warning } from "../check.ts";

export const worktrees: Check = {
  name: "worktrees",
  async run({ project, store }) {
    if (!store) return undefined;
    const entries = unlessMissing(() => readdirSync(project.worktreesDir, { withFileTypes: true })) ?? [];
    const folders = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
    const tasks = store.tasks.where("status NOT IN ('complete', 'abandoned') OR intent IS NOT NULL");
    const orphans = folders.filter((name) => !tasks.some(({ id, code }) => name === code || name.endsWith(id)));
    if (orphans.length > 0) {
      const paths = orphans.map((name) => join(project.worktreesDir, name));
      return warning(
        listing(`${count(paths.length, "worktree")} without a task`, keepFirst(paths)),
        "They may hold work, so lazy leaves them. Delete what you do not need, then run `git worktree prune`.",
      );
    }
    const lost = tasks.filter(
      (task) => task.worktree && !task.intent && !isFinished(task.status) && !hasWorktree(project, task),
    );
    if (lost.length === 0) return ok(`${folders.length} in use, none orphaned`);
    return warning(
      `the worktree is gone for ${lost.map(({ code }) => code).join(", ")}`,
      "The task's next turn makes it anew from its branch. `lazy close <task>` ends the task.",
    );
  },
};
