import { settingsSchema } from "../config/schema.ts";
import { inspectSettings } from "../config/settings.ts";
import type { Task } from "../store/tasks.ts";
import { creators } from "./budget.ts";
import type { ActiveTurn, Core } from "./core.ts";
import { prerequisiteOf } from "./queue.ts";
import { superviseTurn } from "./turn.ts";

/** With unreadable settings a launch goes ahead, and fails with the reason. */
function slots(core: Core): number {
  try {
    return inspectSettings(core.project).agreed.limits.max_concurrent;
  } catch {
    return settingsSchema.parse({}).limits.max_concurrent;
  }
}

/** A parent that waits for its subtasks lends them its slot, and has it back the moment that they are done. */
const holdsSlot = ({ waits }: ActiveTurn): boolean => waits.size === 0 || [...waits].some((isOver) => isOver());

function waitFor(core: Core, task: Task, reason: string): void {
  if (task.reason !== reason) core.store.tasks.update(task.id, { reason });
}

/** What one request led to: a task or a set of attempts, and all the subtasks that their agents created. */
function groupOf(core: Core, task: Task): string {
  const { id, attemptOf } = creators(core, task).at(-1) ?? task;
  return attemptOf ?? id;
}

/** A free slot goes to the group that holds fewest, so that no large one starves the rest; then to the longest wait. */
function fillSlots(core: Core, ready: Task[]): void {
  const { tasks } = core.store;
  const holders = [...core.turns].filter(([, turn]) => holdsSlot(turn)).map(([id]) => groupOf(core, tasks.get(id)));
  const limit = slots(core);
  const waiting = new Map(holders.length < limit ? ready.map((task) => [task, groupOf(core, task)]) : []);
  const started = new Set<Task>();
  while (holders.length < limit && waiting.size > 0) {
    const held = Map.groupBy(holders, (group) => group);
    const share = ([, group]: [Task, string]): number => held.get(group)?.length ?? 0;
    const [task, group] = [...waiting].reduce((best, other) => (share(other) < share(best) ? other : best));
    waiting.delete(task);
    started.add(task);
    holders.push(group);
    tasks.update(task.id, { status: "working", reason: null, retryAt: null });
    superviseTurn(core, task.id);
  }
  for (const task of ready) if (!started.has(task)) waitFor(core, task, "waits for a free slot");
}

/** Starts the queued tasks that can start. Returns when it next has work to do. */
export function startDueTurns(core: Core): number | undefined {
  const { tasks } = core.store;
  const now = Date.now();
  const waiting = tasks.where(
    "status = 'queued' OR (status = 'interrupted' AND retryAt IS NOT NULL) ORDER BY queuedAt, seq",
  );
  const ready: Task[] = [];
  let next: number | undefined;
  for (const task of waiting) {
    if (core.busy.has(task.id) || core.turns.has(task.id) || task.intent) continue;
    if (task.retryAt !== null && task.retryAt > now) {
      next = Math.min(next ?? task.retryAt, task.retryAt);
      continue;
    }
    if (task.status === "interrupted") tasks.update(task.id, { status: "queued", retryAt: null });
    const first = prerequisiteOf(core, task);
    if (!first) ready.push(task);
    else if (first.status !== "abandoned") waitFor(core, task, `waits for ${first.code} to be accepted`);
    else {
      const reason = `it waited for ${first.code}, which was abandoned; \`lazy resume ${task.code}\` starts it anyway`;
      tasks.update(task.id, { status: "interrupted", reason, retryAt: null });
    }
  }
  if (ready.length > 0) fillSlots(core, ready);
  return next;
}
