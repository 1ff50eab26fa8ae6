import * as z from "zod";
import { type ChangedFile, changedFiles } from "../git/diff.ts";
import { type Spending, spendingOf, spentTurns } from "../store/spending.ts";
import type { Task } from "../store/tasks.ts";
import type { CheckResult } from "../store/turns.ts";
import type { Reader } from "../tasks/core.ts";
import { revisionOf } from "../tasks/revision.ts";
import { defineQuery, EVERYONE, taskName } from "./operation.ts";
import { type TaskView, viewOf } from "./views.ts";

export const MAX_ATTEMPTS = 20;

export interface Compared extends TaskView {
  /** The latest result of each check, unless the agent has worked since. */
  checks: Omit<CheckResult, "output">[];
  files: ChangedFile[];
  additions: number;
  deletions: number;
  spending: Spending;
  reply: string | null;
}

async function measureTask(reader: Reader, task: Task): Promise<Compared> {
  const { store, git } = reader;
  const range = await revisionOf(reader, task);
  const files = range ? await changedFiles(git, range.from, range.to) : [];
  const lines = (side: "additions" | "deletions"): number => files.reduce((sum, file) => sum + (file[side] ?? 0), 0);
  const latest = store.turns.latest(task.id);
  const results = store.turns.where("task = ? AND id >= ? ORDER BY id", task.id, latest?.id ?? 0);
  const checks = new Map(results.flatMap((turn) => turn.checks).map(({ output, ...check }) => [check.name, check]));
  return {
    ...viewOf(store, task.id),
    model: latest?.model ?? task.model,
    checks: [...checks.values()],
    files,
    additions: lines("additions"),
    deletions: lines("deletions"),
    spending: spendingOf(spentTurns(store, { task: task.id })),
    reply: latest?.text || null,
  };
}

export const compare = defineQuery({
  description:
    "Set tasks side by side: checks, size of diff, time, tokens, cost. One attempt stands for its whole set.",
  roles: EVERYONE,
  input: z.strictObject({ tasks: z.array(taskName).min(1).max(MAX_ATTEMPTS) }),
  run(reader, input): Promise<Compared[]> {
    const { tasks } = reader.store;
    const named = [...new Set(input.tasks.map((name) => tasks.resolve(name).id))].map((id) => tasks.get(id));
    const set = named.length === 1 && named[0]?.attemptOf;
    return Promise.all((set ? tasks.attempts(set) : named).map((task) => measureTask(reader, task)));
  },
});
