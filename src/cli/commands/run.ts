import { defineCommand } from "../command.ts";
import { afterLaunch, WAIT_ARGS } from "../follow.ts";
import { TASK_ARGS, taskRequest } from "./create.ts";
import { mentionUnseenEdits, startedText } from "./start.ts";

export const run = defineCommand({
  description: "Create a task and start it. It returns at once; the agent works in its own worktree and container.",
  examples: ['lazy run "Fix the failing test" --code fix', "lazy run - --follow < plan.md"],
  args: {
    prompt: { type: "positional", description: "What to do. Its first line is the default goal. `-` reads stdin" },
    ...TASK_ARGS,
    ...WAIT_ARGS,
  },
  async run(cli, args) {
    const task = await cli.call("run", await taskRequest(cli, args));
    await mentionUnseenEdits(cli);
    return afterLaunch(cli, task, startedText(cli, task), args);
  },
});
