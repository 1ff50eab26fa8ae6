import { defineCommand, TASK_ARG } from "../command.ts";
import { watchTask } from "../follow.ts";

export const watch = defineCommand({
  description: "Follow a task's turn live.",
  examples: ["lazy watch fix"],
  args: { task: TASK_ARG },
  run: (cli, { task }) => watchTask(cli, task),
});
