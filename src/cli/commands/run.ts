import { usage } from "../../common/errors.ts";
import { defineCommand } from "../command.ts";
import { afterLaunch, WAIT_ARGS } from "../follow.ts";
import { TASK_ARGS, taskRequest } from "./create.ts";
import { mentionUnseenEdits, startedText } from "./start.ts";

export const run = defineCommand({
  description: "Create a task and start it. It returns at once; the agent works in its own worktree and container.",
  examples: [
    'lazy run "Fix the failing test" --code fix',
    "lazy run - --follow < plan.md",
    'lazy run "Speed up the parser" --agent claude-code,codex,pi --wait',
  ],
  args: {
    prompt: { type: "positional", description: "What to do. Its first line is the default goal. `-` reads stdin" },
    ...TASK_ARGS,
    agent: {
      type: "string",
      description: `${TASK_ARGS.agent.description}. Several, with commas, each make an attempt`,
    },
    attempts: { type: "string", valueHint: "N", description: "Run N attempts for each agent, all from one commit" },
    ...WAIT_ARGS,
  },
  async run(cli, args) {
    if (args.attempts !== undefined && !/^[1-9]\d*$/.test(args.attempts))
      throw usage("--attempts takes a number, such as 3");
    const [request, each] = [await taskRequest(cli, args), Number(args.attempts ?? 1)];
    if (each > 1 || args.agent?.includes(","))
      return (await import("../attempts.ts")).runAttempts(cli, request, each, args);
    const task = await cli.call("run", request);
    await mentionUnseenEdits(cli);
    return afterLaunch(cli, task, startedText(cli, task), args);
  },
});
