import { count, keepFirst } from "../../common/text.ts";
import { inspectTree } from "../../guard/guards.ts";
import { hasWorktree, treeOf } from "../../tasks/tree.ts";
import { type Check, error, listing, ok } from "../check.ts";

export const gitGuards: Check = {
  name: "git-guards",
  async run({ project, store, settings }) {
    if (!store) return undefined;
    const tasks = store.tasks.open().filter((task) => hasWorktree(project, task));
    const trees = tasks.map((task) => treeOf(project, task, settings?.guard.allow_nested));
    const findings = (await Promise.all(trees.map(inspectTree))).flat();
    if (findings.length === 0) return ok(`${count(trees.length, "worktree")} checked`);
    const detail = listing("a task's git files were changed", keepFirst(findings.map((finding) => finding.detail)));
    return error(detail, [...new Set(findings.map(({ fix }) => fix))].join("\n"));
  },
};
