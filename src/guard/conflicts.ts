import { refused } from "../common/errors.ts";
import { count, keepFirst } from "../common/text.ts";
import { openWorktree } from "./handle.ts";
import type { TaskTree } from "./tree.ts";

/** Refuses while a merge, cherry-pick or stash that was applied on the host has left files in conflict. */
export async function assertNoConflicts(tree: TaskTree): Promise<void> {
  const stages = await (await openWorktree(tree)).fields(["ls-files", "--unmerged", "-z"]);
  const files = [...new Set(stages.map((entry) => entry.slice(entry.indexOf("\t") + 1)))];
  if (files.length === 0) return;
  throw refused(`the worktree of ${tree.code} has ${count(files.length, "file")} still in conflict`, {
    details: keepFirst(files),
    hint: `Nothing was changed. Resolve each in ${tree.path}, and stage it with \`git add\`.`,
  });
}
