import { count, firstLine } from "../../common/text.ts";
import type { TaskView } from "../../operations/views.ts";
import { isFinished, needsPerson, type Status } from "../../store/status.ts";
import type { Paint } from "../output.ts";
import { type Column, cell, clip, type Row, renderTable } from "./table.ts";
import { STATUS_COLORS } from "./task.ts";
import { changeSize, dollars, duration, hang, type Screen } from "./text.ts";

/** A working agent that has been silent for longer is pointed out. */
const QUIET_MS = 120_000;
const MAX_QUESTION = 300;
const MAX_DEPTH = 6;

const columnsFor = (width: number = 0): Column[] => [
  { title: "TASK" },
  { title: "STATE" },
  { title: "GOAL", min: width < 60 ? 10 : 24, drop: 7 },
  { title: "AGENT", drop: 1 },
  { title: "CHECKS", drop: 6 },
  { title: "DIFF", drop: 4 },
  { title: "BEHIND", align: "right", drop: 2 },
  { title: "COST", align: "right", drop: 3 },
  { title: "LAST", align: "right", drop: 5 },
];

interface Branch {
  task: TaskView;
  /** What is drawn before its code, and before the lines beneath it. */
  twig: string;
  trunk: string;
}

/** Each task followed by its subtasks. One whose parent is not among them stands at the top. */
function tree(tasks: TaskView[]): Branch[] {
  const ids = new Set(tasks.map(({ id }) => id));
  const children = Map.groupBy(tasks, ({ parent }) => (parent && ids.has(parent) ? parent : null));
  const grow = (task: TaskView, twig: string, trunk: string): Branch[] => {
    const own = children.get(task.id) ?? [];
    const stem = trunk.slice(0, 2 * MAX_DEPTH);
    return [
      { task, twig, trunk: trunk + (own.length > 0 ? "│ " : "  ") },
      ...own.flatMap((child) =>
        child === own.at(-1) ? grow(child, `${stem}└ `, `${stem}  `) : grow(child, `${stem}├ `, `${stem}│ `),
      ),
    ];
  };
  return (children.get(null) ?? []).flatMap((task) => grow(task, "", ""));
}

export function verdictText({ verdict }: TaskView, { green, red }: Paint): string {
  return verdict ? (verdict === "passed" ? green : red)(verdict.replaceAll("-", " ")) : "";
}

function lastHeard({ status, lastOutputAt, updatedAt }: TaskView, { dim, yellow }: Paint): string {
  const since =
    Date.now() - (status === "working" ? (lastOutputAt ?? updatedAt) : Math.max(lastOutputAt ?? 0, updatedAt));
  return (status === "working" && since > QUIET_MS ? yellow : dim)(duration(since));
}

/** Why it waits or what it is doing, and what it asks. */
function notes({ task, trunk }: Branch, { paint, width }: Screen): string[] {
  const { status, reason, progress, standing, target, questions } = task;
  if (!reason && !progress && !standing?.conflicts && questions.length === 0) return [];
  const margin = paint.dim(trunk);
  const said = [reason, progress].flatMap((text) => (text ? [`· ${cell(firstLine(text))}`] : []));
  const conflict =
    standing?.conflicts && !isFinished(status) ? [paint.red(`! would conflict with ${cell(target)}`)] : [];
  const asked = questions.flatMap((question) =>
    hang(paint.magenta("? "), clip(cell(question), width && MAX_QUESTION), width && width - trunk.length).split("\n"),
  );
  const lines = [...said.map(status === "interrupted" ? paint.red : paint.dim), ...conflict, ...asked];
  return lines.map((line) => clip(margin + line, width));
}

/** The table of `lazy list`. */
export function taskTable(tasks: TaskView[], { paint, width }: Screen): string {
  const hasManyAgents = tasks.some(({ agent }) => agent !== tasks[0]?.agent);
  const rows = tree(tasks).map((branch): Row => {
    const { task, twig } = branch;
    const { status, standing, costUsd } = task;
    const cells = [
      paint.dim(twig) + paint.bold(task.code),
      paint[STATUS_COLORS[status]](status),
      cell(task.goal),
      hasManyAgents ? cell(task.agent) : "",
      verdictText(task, paint),
      standing?.files ? changeSize(standing.additions, standing.deletions, paint) : "",
      standing?.behind && !isFinished(status) ? `${standing.behind}` : "",
      costUsd === null ? "" : dollars(costUsd),
      lastHeard(task, paint),
    ];
    return { cells, below: notes(branch, { paint, width }) };
  });
  return renderTable(columnsFor(width), rows, { width, header: paint.dim });
}

const OTHERS: [Status, string][] = [
  ["working", "working"],
  ["queued", "queued"],
  ["pairing", "pairing"],
  ["backlog", "not started"],
];

/** Such as "2 tasks wait for you, 3 working". */
export function tally(tasks: TaskView[]): string {
  const waiting = tasks.filter(({ status }) => needsPerson(status)).length;
  const others = OTHERS.flatMap(([wanted, words]) => {
    const amount = tasks.filter(({ status }) => status === wanted).length;
    return amount > 0 ? [`${amount} ${words}`] : [];
  });
  const first = waiting > 0 ? `${count(waiting, "task waits", "tasks wait")} for you` : "Nothing waits for you";
  return others.length > 0 ? `${first}; ${others.join(", ")}.` : `${first}.`;
}
