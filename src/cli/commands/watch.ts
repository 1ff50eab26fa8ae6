import { defineCommand, TASK_ARG } from "../command.ts";
import { watchTask } from "../follow.ts";

export const watch = defineCommand({
  description:
    "Follow a task's turn live, or all tasks. With no task and no terminal, it prints each change until nothing runs.",
  examples: ["lazy watch", "lazy watch fix"],
  args: { task: { ...TASK_ARG, required: false } },
  async run(cli, { task }) {
    if (task !== undefined) return watchTask(cli, task);
    await (await import("../watch-all.ts")).watchAll(cli);
    return 0;
  },
});
