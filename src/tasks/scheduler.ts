import { settingsSchema } from "../config/schema.ts";
import { inspectSettings } from "../config/settings.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { superviseTurn } from "./turn.ts";

/** With unreadable settings a launch goes ahead, and fails with the reason. */
function slots(core: Core): number {
  try {
    return inspectSettings(core.project).settings.limits.max_concurrent;
  } catch {
    return settingsSchema.parse({}).limits.max_concurrent;
  }
}

function waitFor(core: Core, task: Task, reason: string): void {
  if (task.reason !== reason) core.store.tasks.update(task.id, { reason });
}

/** Starts queued tasks, the longest waiting first, while there are free slots. Returns when it next has work to do. */
export function startDueTurns(core: Core): number | undefined {
  const { tasks } = core.store;
  const now = Date.now();
  const waiting = tasks.where(
    "status = 'queued' OR (status = 'interrupted' AND retryAt IS NOT NULL) ORDER BY queuedAt, seq",
  );
  if (waiting.length === 0) return undefined;
  // A parent that only waits for its subtasks must not keep them from starting.
  let free = slots(core) - [...core.turns.values()].filter(({ waits }) => waits === 0).length;
  let next: number | undefined;
  for (const task of waiting) {
    if (core.busy.has(task.id) || core.turns.has(task.id) || task.intent) continue;
    if (task.retryAt !== null && task.retryAt > now) {
      next = Math.min(next ?? task.retryAt, task.retryAt);
      continue;
    }
    if (task.status === "interrupted") tasks.update(task.id, { status: "queued", retryAt: null });
    const first = task.after ? tasks.get(task.after) : undefined;
    if (first?.status === "abandoned") {
      const reason = `it waited for ${first.code}, which was abandoned; \`lazy resume ${task.code}\` starts it anyway`;
      tasks.update(task.id, { status: "interrupted", reason, retryAt: null });
    } else if (first && first.status !== "complete") waitFor(core, task, `waits for ${first.code} to be accepted`);
    else if (free-- <= 0) waitFor(core, task, "waits for a free slot");
    else {
      tasks.update(task.id, { status: "working", reason: null, retryAt: null });
      superviseTurn(core, task.id);
    }
  }
  return next;
}
