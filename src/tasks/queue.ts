import { refused } from "../common/errors.ts";
import { isActive, isFinished } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { stopTurn } from "./turn.ts";

export function assertOpen({ code, status }: Task): void {
  if (!isFinished(status)) return;
  const hint = status === "abandoned" ? `Run \`lazy reopen ${code}\` first.` : "Start a new task with `lazy run`.";
  throw refused(`${code} is ${status}`, { hint });
}

export function assertNotPairing({ code, status }: Task): void {
  if (status !== "pairing") return;
  throw refused(`somebody is pairing on ${code}`, { hint: `End that session, or run \`lazy pair ${code} --unlock\`.` });
}

/** Refuses unless the task has started, and nobody is at work in it. */
export function assertResting(task: Task): void {
  const { code, status } = task;
  assertOpen(task);
  assertNotPairing(task);
  if (isActive(status))
    throw refused(`${code} is ${status}`, { hint: `Run \`lazy wait ${code}\` or \`lazy stop ${code}\` first.` });
  if (!task.head) throw refused(`${code} has not started`, { hint: `Run \`lazy start ${code}\`.` });
}

/** The task, and the parents whose starting commit is fixed when it starts. */
function startingWith(core: Core, task: Task): Task[] {
  const parent = task.parent && !task.head ? core.store.tasks.get(task.parent) : undefined;
  return parent && !parent.head ? [task, ...startingWith(core, parent)] : [task];
}

/** The task that must be accepted before this one can start. */
export function prerequisiteOf(core: Core, task: Task): Task | undefined {
  return startingWith(core, task)
    .flatMap(({ after }) => (after ? [core.store.tasks.get(after)] : []))
    .find(({ status }) => status !== "complete");
}

/** Asks for a turn. The caller holds the task, and the scheduler starts it afterwards. */
export function enqueue(core: Core, task: Task): void {
  const { tasks } = core.store;
  // Asking again for a task whose prerequisite was abandoned is the decision to go on without it.
  for (const { id, after } of task.status === "interrupted" ? startingWith(core, task) : []) {
    if (after && tasks.get(after).status === "abandoned") tasks.update(id, { after: null });
  }
  tasks.update(task.id, { status: "queued", queuedAt: Date.now(), reason: null, retryAt: null, retries: 0 });
}

/** Ends the task's turn, takes it out of the queue, and cancels a retry. The caller holds the task. */
export async function halt(core: Core, id: string, why: string): Promise<Task> {
  await stopTurn(core, id, why);
  const task = core.store.tasks.get(id);
  if (task.status !== "queued" && task.retryAt === null) return task;
  const status = task.status === "queued" && !task.head ? "backlog" : "interrupted";
  return core.store.tasks.update(id, { status, reason: status === "backlog" ? null : why, retryAt: null });
}
