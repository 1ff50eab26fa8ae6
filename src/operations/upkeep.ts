import * as z from "zod";
import { errorCode } from "../common/errors.ts";
import { inspectSettings } from "../config/settings.ts";
import { repairTree } from "../guard/guards.ts";
import type { Task } from "../store/tasks.ts";
import { type Core, isHeld, withTask } from "../tasks/core.ts";
import { settle } from "../tasks/record.ts";
import { hasStrayPrivateHead, hasWorktree, treeOf } from "../tasks/tree.ts";
import { defineOperation } from "./operation.ts";

async function repairTask(core: Core, task: Task): Promise<string[]> {
  const { project, store } = core;
  if (!hasWorktree(project, task)) return [];
  const held = isHeld(core, task);
  const tree = treeOf(project, task, inspectSettings(project).agreed.guard.allow_nested);
  const repairs = await repairTree(tree, { held, scan: true });
  for (const repair of repairs) store.turns.addNotice(task.id, repair);
  if (held || !hasStrayPrivateHead(project, task)) return repairs;
  try {
    await settle(core, task.id);
    return [...repairs, `HEAD in the container names ${task.branch} again.`];
  } catch (error) {
    // A real checkout is left alone, and doctor goes on to describe it.
    if (errorCode(error) === "guard") return repairs;
    throw error;
  }
}

const repairGit = defineOperation({
  description: "Put right the git files of every task's worktree now, rather than at the next tick.",
  roles: ["person"],
  input: z.strictObject({}),
  async run(core): Promise<string[]> {
    const done: string[] = [];
    for (const { id, code } of core.store.tasks.open()) {
      const repairs = await withTask(core, id, (task) => repairTask(core, task));
      done.push(...repairs.map((repair) => `${code}: ${repair}`));
    }
    return done;
  },
});

export const UPKEEP = { repairGit };
