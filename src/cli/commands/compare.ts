import { firstLine } from "../../common/text.ts";
import { type Compared, compare as compareTasks } from "../../operations/compare.ts";
import { needsPerson } from "../../store/status.ts";
import type { Cli } from "../cli.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { costText, tokensText } from "../present/spending.ts";
import { type Column, cell, clip, type Row, renderTable } from "../present/table.ts";
import { STATUS_COLORS } from "../present/task.ts";
import { changeSize, duration } from "../present/text.ts";

const COLUMNS: Column[] = [
  { title: "TASK" },
  { title: "AGENT", min: 11, drop: 3 },
  { title: "STATE", drop: 4 },
  { title: "CHECKS", min: 16 },
  { title: "FILES", align: "right", drop: 1 },
  { title: "LINES" },
  { title: "TIME", align: "right" },
  { title: "TOKENS", align: "right", drop: 2 },
  { title: "COST", align: "right" },
];

function rowOf({ paint, width }: Cli, task: Compared): Row {
  const { spending, status } = task;
  const checks = task.checks.map(({ name, status }) =>
    paint[status === "passed" ? "green" : "red"](`${name} ${status.replaceAll("-", " ")}`),
  );
  const spent = [
    duration(spending.durationMs),
    tokensText(spending.inputTokens + spending.outputTokens, spending),
    costText(spending),
  ];
  const cells = [
    paint.bold(task.code),
    cell([task.agent, task.model].filter(Boolean).join(" ")),
    paint[STATUS_COLORS[status]](status),
    checks.join(", ") || paint.dim("none"),
    String(task.files.length),
    changeSize(task.additions, task.deletions, paint),
    ...(spending.turns > 0 ? spent : []),
  ];
  return { cells, below: task.reply ? [paint.dim(clip(`  ${cell(firstLine(task.reply))}`, width))] : [] };
}

export function printComparison(cli: Cli, tasks: Compared[]): void {
  const rows = (): Row[] => tasks.map((task) => rowOf(cli, task));
  cli.result(
    tasks,
    () => renderTable(COLUMNS, rows(), { width: cli.width, header: cli.paint.dim }),
    tasks.some(({ status }) => needsPerson(status))
      ? "Read one with `lazy diff <task>`, and land the best with `lazy accept <task>`."
      : undefined,
  );
}

export const compare = defineCommand({
  description:
    "Set tasks side by side: checks, size of diff, time, tokens and cost. One attempt stands for its whole set.",
  examples: ["lazy compare fix-codex", "lazy compare fix fix-again"],
  args: { task: { ...TASK_ARG, multiple: true } },
  async run(cli, args) {
    printComparison(cli, await cli.query(compareTasks, { tasks: args.task }));
  },
});
