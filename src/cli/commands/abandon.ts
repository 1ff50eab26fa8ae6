import { type Command, defineCommand, TASK_ARG } from "../command.ts";
import { nextStep } from "../present/task.ts";

function abandoning(name: "reject" | "close", verb: string, description: string): Command {
  return defineCommand({
    description: `${description} Its commits stay on its branch, and its uncommitted edits under refs/lazy/.`,
    examples: [`lazy ${name} fix --reason "Solved another way"`],
    args: { task: TASK_ARG, reason: { type: "string", valueHint: "text", description: "Why, for the history" } },
    async run(cli, args) {
      const task = await cli.call(name, { task: args.task, reason: await cli.text(args.reason) });
      const code = cli.paint.bold(task.code);
      cli.result(
        task,
        task.already ? `${code} was already abandoned.` : `${verb} ${code}. Its work is kept.`,
        nextStep(task),
      );
      if (task.progress) cli.note(`${task.code}: ${task.progress}`);
    },
  });
}

export const reject: Command = abandoning("reject", "Rejected", "Turn a task's work down.");

export const close: Command = abandoning("close", "Closed", "End a task that is not needed.");

export const reopen = defineCommand({
  description: "Bring back a task that was rejected or closed, with its edits and its session.",
  examples: ["lazy reopen fix"],
  args: { task: TASK_ARG },
  async run(cli, args) {
    const task = await cli.call("reopen", { task: args.task });
    const code = cli.paint.bold(task.code);
    cli.result(task, task.already ? `${code} is already open.` : `Reopened ${code}.`, nextStep(task));
  },
});
