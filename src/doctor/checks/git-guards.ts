import { count, keepFirst } from "../../common/text.ts";
import type { Project } from "../../config/project.ts";
import { type Finding, REPAIR_FIX } from "../../guard/finding.ts";
import { inspectTree } from "../../guard/guards.ts";
import { headRefusal } from "../../guard/head.ts";
import type { TaskTree } from "../../guard/tree.ts";
import { inspectWorktreeConfig } from "../../guard/worktree-config.ts";
import type { Task } from "../../store/tasks.ts";
import { hasStrayPrivateHead, hasWorktree, treeOf } from "../../tasks/tree.ts";
import { type Check, error, listing, ok } from "../check.ts";

type Problem = Pick<Finding, "detail" | "fix">;

const isAtWork = ({ status }: Task): boolean => status === "working" || status === "pairing";

/** The host never runs git in a container's git directory, so this goes by what the daemon last heard from there. */
function containerHead(project: Project, task: Task): Problem[] {
  if (isAtWork(task) || !hasStrayPrivateHead(project, task)) return [];
  if (!task.stray) return [{ detail: `HEAD in its container does not name ${task.branch}`, fix: REPAIR_FIX }];
  const { message, details = [], hint = "" } = headRefusal(task.code, task.branch, task.stray, "container").data;
  return [{ detail: [message, ...details].join("; "), fix: hint }];
}

async function problemsOf(task: Task, tree: TaskTree): Promise<Problem[]> {
  const findings = (await inspectTree(tree)).filter(({ guard }) => guard !== "worktree-config");
  const wait = `It is repaired when the turn or pairing ends; \`lazy stop ${task.code}\` ends a turn now.`;
  const own = findings.map(({ guard, detail, fix, repairable }) => ({
    detail,
    fix: repairable && isAtWork(task) && guard !== "pointer" ? `${fix}\n${wait}` : fix,
  }));
  return [...own, ...containerHead(tree.project, task)].map(({ detail, fix }) => ({
    detail: `${task.code}: ${detail}`,
    fix,
  }));
}

export const gitGuards: Check = {
  name: "git-guards",
  // A first scan reads every folder of every worktree.
  limitMs: 120_000,
  async run({ project, store, settings, call }) {
    if (!store) return undefined;
    const tasks = store.tasks.open().filter((task) => hasWorktree(project, task));
    const trees = new Map(tasks.map((task) => [task, treeOf(project, task, settings?.guard.allow_nested)]));
    const found = await Promise.all([...trees].map(([task, tree]) => problemsOf(task, tree)));
    const problems = [...inspectWorktreeConfig(project), ...found.flat()];
    if (problems.length === 0) return ok(`${count(trees.size, "worktree")} checked`);
    const repair = (): Promise<string[]> => call("repairGit", {});
    const details = keepFirst(
      problems.map(({ detail }) => detail),
      100,
    );
    const fixes = new Set(problems.flatMap(({ fix }) => fix.split("\n")));
    return error(
      listing(`${count(problems.length, "problem")} with tasks' git files`, details),
      [...fixes].join("\n"),
      repair,
    );
  },
};
