import type { TaskView } from "../../../operations/views.ts";
import { isFinished, type Status } from "../../../store/status.ts";

const GROUPS = ["Needs you", "In progress", "Backlog", "Finished"];

const GROUP_OF: Record<Status, number> = {
  blocked: 0,
  interrupted: 0,
  working: 1,
  pairing: 1,
  queued: 1,
  backlog: 2,
  complete: 3,
  abandoned: 3,
};

export interface TaskRow {
  task: TaskView;
  depth: number;
}

export type Row = TaskRow | { heading: string; count: number };

/** Questions come first and failures next, since an agent is stuck on those. Queued tasks follow running ones. */
function urgency({ status, questions }: TaskView): number {
  if (status === "blocked") return questions.length > 0 ? 0 : 2;
  return status === "queued" ? 2 : 1;
}

function inOrder(a: TaskView, b: TaskView): number {
  if (isFinished(a.status) && isFinished(b.status)) return b.updatedAt - a.updatedAt;
  return GROUP_OF[a.status] - GROUP_OF[b.status] || urgency(a) - urgency(b) || a.createdAt - b.createdAt;
}

export function matching(tasks: TaskView[], filter: string): TaskView[] {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return tasks;
  return tasks.filter(({ code, goal, agent, status }) => {
    const text = `${code} ${goal} ${agent} ${status}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** The board from top to bottom. A tree of subtasks stays together, in the group of its most urgent member. */
export function boardRows(tasks: TaskView[]): Row[] {
  const ids = new Set(tasks.map(({ id }) => id));
  const under = Map.groupBy(tasks.toSorted(inOrder), ({ parent }) => (parent && ids.has(parent) ? parent : null));
  const tree = (task: TaskView, depth: number): TaskRow[] => [
    { task, depth },
    ...(under.get(task.id) ?? []).flatMap((child) => tree(child, depth + 1)),
  ];
  const groupOf = (rows: TaskRow[]): number => Math.min(...rows.map(({ task }) => GROUP_OF[task.status]));
  const trees = Map.groupBy(
    (under.get(null) ?? []).map((root) => tree(root, 0)),
    groupOf,
  );
  return GROUPS.flatMap((heading, group): Row[] => {
    const rows = trees.get(group)?.flat();
    if (!rows) return [];
    return [{ heading, count: rows.filter(({ task }) => GROUP_OF[task.status] === group).length }, ...rows];
  });
}
