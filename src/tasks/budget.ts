import { count } from "../common/text.ts";
import type { Settings } from "../config/schema.ts";
import type { Task } from "../store/tasks.ts";
import type { ActiveTurn, Core } from "./core.ts";
import type { Digest } from "./digest.ts";

/** Claude Code takes only a positive budget, and a sibling may spend the last of it during a launch. */
const LEAST_USD = 0.0001;

/** The task, the task whose agent created it, and so on up to the one that a person or the builder created. */
export function creators(core: Core, task: Task): Task[] {
  return task.creator ? [task, ...creators(core, core.store.tasks.get(task.creator))] : [task];
}

/** Subtasks that an agent creates draw on its own task's budget, or creating them would be a way to get more. */
function spentBy(core: Core, task: Task): { payer: Task; tokens: number; costUsd: number } {
  const family = creators(core, task).slice(-1);
  const spent = { payer: family[0] ?? task, tokens: 0, costUsd: 0 };
  for (const { id, tokens, costUsd, status } of family) {
    const turn = status === "working" ? core.turns.get(id) : undefined;
    const totals = [turn?.metered, turn?.reported].map((usage) => (usage ? usage.inputTokens + usage.outputTokens : 0));
    spent.tokens += tokens + Math.max(...totals);
    spent.costUsd += (costUsd ?? 0) + (turn?.reported?.costUsd ?? 0);
    family.push(...core.store.tasks.where("creator = ?", id));
  }
  return spent;
}

/** Says why the task may spend no more, if that is so. */
export function overBudget(core: Core, limits: Settings["limits"], task: Task): string | undefined {
  const { budget_usd: usd = Infinity, budget_tokens: most = Infinity } = limits;
  if (usd === Infinity && most === Infinity) return undefined;
  const { payer, tokens, costUsd } = spentBy(core, task);
  const whose = payer.id === task.id ? "its budget" : `the budget that it shares with ${payer.code},`;
  const spent = `the task has spent ${whose} of`;
  if (costUsd >= usd) return `${spent} $${usd} ([limits] budget_usd)`;
  return tokens >= most ? `${spent} ${count(most, "token")} ([limits] budget_tokens)` : undefined;
}

export function dollarsLeft(core: Core, { budget_usd: usd }: Settings["limits"], task: Task): number | undefined {
  return usd && Math.max(LEAST_USD, usd - spentBy(core, task).costUsd);
}

/** A turn that ended before its agent reported anything is charged what the proxy counted. Nor do all name their model. */
export function chargeUnreported({ sessionUsage }: Task, digest: Digest, active: ActiveTurn): void {
  const { model, ...metered } = active.metered;
  if (model) digest.model ??= model;
  if (digest.usage(null) || metered.inputTokens === 0) return;
  const totals = Object.entries(metered).map(([name, tokens]) => [
    name,
    tokens + (sessionUsage?.[name as keyof typeof metered] ?? 0),
  ]);
  digest.add({ type: "usage", session: Object.fromEntries(totals) });
}
