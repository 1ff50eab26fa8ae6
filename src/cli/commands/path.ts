import { refused } from "../../common/errors.ts";
import { defineCommand, TASK_ARG } from "../command.ts";

export const path = defineCommand({
  description: "Print the path of a task's worktree.",
  examples: ['cd "$(lazy path fix)"'],
  args: { task: TASK_ARG },
  async run(cli, args) {
    const { code, status, worktree } = (await cli.reader()).store.tasks.resolve(args.task);
    if (!worktree)
      throw refused(`${code} has no worktree now; it is ${status}`, {
        hint: `\`lazy show ${code}\` says what to do next.`,
      });
    cli.result({ path: worktree }, worktree);
  },
});
