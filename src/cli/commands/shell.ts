import { defineCommand, TASK_ARG } from "../command.ts";
import { exitCodeOf, withTerminal } from "../terminal.ts";

export const shell = defineCommand({
  description: "Open a shell, or run a command, in a task's container. It exits with that program's code.",
  examples: ["lazy shell fix", "lazy shell fix -- git log --oneline"],
  args: {
    task: TASK_ARG,
    command: { type: "positional", required: false, multiple: true, description: "The command, after `--`" },
  },
  async run(cli, { task, command: argv }) {
    return exitCodeOf(
      await withTerminal(cli, (terminal, listener) => cli.call("shell", { task, argv, terminal }, listener)),
    );
  },
});
