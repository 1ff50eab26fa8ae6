import { printable } from "../../common/text.ts";
import { show as showTask, type TaskDetail } from "../../operations/show.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import type { Paint } from "../output.ts";
import { indent, nextStep, questionLines, stateLine, turnFacts } from "../present/task.ts";

function describe(task: TaskDetail, paint: Paint): string {
  const lines = [
    stateLine(task, paint),
    printable(task.goal),
    paint.dim(printable(`${task.branch} → ${task.target}, by ${task.agent}`)),
  ];
  for (const turn of task.turns) {
    const title = turn.number ? `Turn ${turn.number}` : turn.role === "human" ? (turn.agent ?? "You") : "lazy";
    lines.push("", paint.bold(title), indent(turn.text), ...turnFacts(turn, paint));
  }
  const refusals = task.refusedHosts.map(({ host, why }) => printable(`Refused ${host}: ${why}`));
  return [...lines, ...questionLines(task, paint), ...refusals].join("\n");
}

export const show = defineCommand({
  description: "Show a task and its history.",
  examples: ["lazy show fix"],
  args: { task: TASK_ARG },
  async run(cli, args) {
    const task = await cli.query(showTask, { task: args.task });
    cli.result(task, () => describe(task, cli.paint), nextStep(task));
  },
});
