import { firstLine, printable } from "../../common/text.ts";
import { list as listTasks } from "../../operations/list.ts";
import type { TaskView } from "../../operations/views.ts";
import { defineCommand } from "../command.ts";
import type { Paint } from "../output.ts";
import { questionLines, STATUS_COLORS } from "../present/task.ts";

function table(tasks: TaskView[], paint: Paint): string {
  const width = tasks.reduce((widest, { code }) => Math.max(widest, code.length), 0);
  return tasks
    .flatMap((task) => {
      const { code, status, goal, reason, progress } = task;
      const note = printable(firstLine(reason ?? progress ?? ""));
      const row = `${code.padEnd(width)}  ${paint[STATUS_COLORS[status]](status.padEnd(11))}  ${printable(goal)}  ${paint.dim(note)}`;
      return [row.trimEnd(), ...questionLines(task, paint).map((line) => `  ${line}`)];
    })
    .join("\n");
}

export const list = defineCommand({
  description: "List the open tasks.",
  examples: ["lazy list --all"],
  args: { all: { type: "boolean", alias: "a", description: "Include accepted and abandoned tasks" } },
  async run(cli, { all }) {
    const tasks = await cli.query(listTasks, { all });
    cli.result(
      tasks,
      () => table(tasks, cli.paint),
      tasks.length === 0 ? 'No tasks. Start one with `lazy run "<what to do>"`.' : undefined,
    );
  },
});

export const blocked = defineCommand({
  description: "List the tasks that wait for you, with their questions.",
  examples: ["lazy blocked"],
  args: {},
  async run(cli) {
    const tasks = await cli.query(listTasks, { status: ["blocked", "interrupted"] });
    cli.result(tasks, () => table(tasks, cli.paint), tasks.length === 0 ? "Nothing waits for you." : undefined);
  },
});
