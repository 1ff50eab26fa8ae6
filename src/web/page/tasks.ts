import { computed, effect, type ReadonlySignal, type Signal, signal } from "@preact/signals";
import { type ErrorData, errorData } from "../../common/errors.ts";
import type { TaskView } from "../../operations/views.ts";
import { isActive, needsPerson } from "../../store/status.ts";
import { call, connection } from "./connection.ts";
import { wantsNotifications } from "./preferences.ts";
import { go } from "./route.ts";

/** Every task by id, kept up to date by the daemon. Undefined until the first have come. */
export const tasks: Signal<Map<string, TaskView> | undefined> = signal();
export const tasksError: Signal<ErrorData | undefined> = signal();

/** False while only the open tasks have come. */
export const hasAllTasks: Signal<boolean> = signal(false);

export const waitingCount: ReadonlySignal<number> = computed(
  () => [...(tasks.value?.values() ?? [])].filter(({ status }) => needsPerson(status)).length,
);

/** By id, or else the newest with this code. */
export function findTask(name: string | null): TaskView | undefined {
  if (name === null || !tasks.value) return undefined;
  const named = (): TaskView[] => [...(tasks.value?.values() ?? [])].filter(({ code }) => code === name);
  return tasks.value.get(name) ?? named().sort((a, b) => b.createdAt - a.createdAt)[0];
}

/** The task's set of attempts, itself included. */
export function attemptsOf({ attemptOf }: TaskView): TaskView[] {
  return attemptOf ? [...(tasks.value?.values() ?? [])].filter((task) => task.attemptOf === attemptOf) : [];
}

function notify({ id, code, goal, status, questions }: TaskView): void {
  if (!wantsNotifications.value || document.hasFocus()) return;
  const news =
    status === "interrupted" ? "was interrupted" : questions.length ? "has a question" : "is ready for review";
  new Notification(`${code} ${news}`, { body: questions[0] ?? goal, tag: id }).onclick = () => {
    focus();
    go("task", id);
  };
}

function receive(changed: TaskView[]): void {
  hasAllTasks.value = tasks.value !== undefined;
  const next = new Map(tasks.value);
  for (const task of changed) {
    const before = next.get(task.id);
    if (before && isActive(before.status) && needsPerson(task.status)) notify(task);
    next.set(task.id, task);
  }
  tasks.value = next;
}

effect(() => {
  if (connection.value !== "open") return;
  tasksError.value = undefined;
  call("board", {}, { onItem: receive }).catch((error) => (tasksError.value = errorData(error)));
});

/** Adds a task that this page has just made, which the daemon may not have announced yet. */
export function remember(task: TaskView): void {
  if (!tasks.value?.has(task.id)) receive([task]);
}
