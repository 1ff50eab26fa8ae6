import { list as listTasks } from "../../operations/list.ts";
import { defineCommand } from "../command.ts";
import { taskTable } from "../present/board.ts";

export const list = defineCommand({
  description: "List the open tasks. LAST is the time since a task's last output or change.",
  examples: ["lazy list --all"],
  args: { all: { type: "boolean", alias: "a", description: "Include accepted and abandoned tasks" } },
  async run(cli, { all }) {
    const tasks = await cli.query(listTasks, { all });
    const none = `No ${all ? "" : "open "}tasks. Start one with \`lazy run "<what to do>"\`.`;
    cli.result(tasks, () => taskTable(tasks, cli), tasks.length === 0 ? none : undefined);
  },
});

export const blocked = defineCommand({
  description: "List the tasks that wait for you, with their questions.",
  examples: ["lazy blocked"],
  args: {},
  async run(cli) {
    const tasks = await cli.query(listTasks, { status: ["blocked", "interrupted"] });
    const next = tasks.length === 0 ? "Nothing waits for you." : "Go through them with `lazy review`.";
    cli.result(tasks, () => taskTable(tasks, cli), next);
  },
});
