import type { Question } from "../store/requests.ts";
import type { Store } from "../store/store.ts";
import type { Standing, Task } from "../store/tasks.ts";
import type { Turn } from "../store/turns.ts";

const SHOWN = [
  "id",
  "code",
  "goal",
  "status",
  "agent",
  "model",
  "branch",
  "target",
  "worktree",
  "container",
  "parent",
  "after",
  "attemptOf",
  "reason",
  "progress",
  "verdict",
  "tokens",
  "costUsd",
  "landed",
  "createdAt",
  "updatedAt",
  "lastOutputAt",
  "retryAt",
] as const;

/** A task as front ends and scripts see it. `parent`, `after` and `attemptOf` are ids; times are epoch milliseconds. */
export interface TaskView extends Pick<Task, (typeof SHOWN)[number]> {
  standing: Omit<Standing, "of"> | null;
  questions: string[];
}

export type TurnView = Omit<Turn, "task" | "sentIn" | "stopping" | "cursor" | "pending"> & {
  /** The agent has not read it yet. */
  pending: boolean;
};

export function taskView(task: Task, questions: Question[] = []): TaskView {
  const view: Record<string, unknown> = {};
  for (const field of SHOWN) view[field] = task[field];
  if (task.unpriced) view.costUsd = null;
  view.standing = task.standing && { ...task.standing, of: undefined };
  view.questions = questions.map(({ text }) => text);
  return view as unknown as TaskView;
}

/** The task as it is now. */
export function viewOf(store: Store, id: string): TaskView {
  return taskView(store.tasks.get(id), store.requests.questions(id));
}

export function turnView({ task, sentIn, stopping, cursor, pending, ...shown }: Turn): TurnView {
  return { ...shown, pending: pending === 1 };
}
