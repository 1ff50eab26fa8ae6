import { refused, usage } from "../../common/errors.ts";
import { taskView } from "../../operations/views.ts";
import { needsPerson } from "../../store/status.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { isTerminal, STDOUT } from "../output.ts";
import { nextStep } from "../present/task.ts";

export const review = defineCommand({
  description:
    "Go through the tasks that wait for you, one by one. " +
    "Read each diff in your pager, then write feedback in $EDITOR, accept, reject, pair or skip.",
  examples: ["lazy review", "lazy review fix"],
  args: { task: { ...TASK_ARG, required: false, description: "Only this task" } },
  async run(cli, args) {
    const task = args.task === undefined ? undefined : (await cli.reader()).store.tasks.resolve(args.task);
    if (!cli.isInteractive || !isTerminal(STDOUT)) {
      throw usage(cli.json ? "review asks you questions, so it has no JSON" : "review needs a terminal", {
        hint: "From a script, use `lazy blocked --json` and `lazy diff`, then `lazy accept` or `lazy unblock -m`.",
      });
    }
    if (task && !needsPerson(task.status))
      throw refused(`${task.code} is ${task.status}, so it waits for no review`, { hint: nextStep(taskView(task)) });
    return (await import("../review/review.ts")).reviewTasks(cli, task?.id);
  },
});
