import { usage } from "../../common/errors.ts";
import type { Cli } from "../cli.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { afterLaunch, WAIT_ARGS } from "../follow.ts";
import { stateLine } from "../present/task.ts";
import { TASK_ARGS } from "./create.ts";

const MESSAGE_ARG = {
  type: "string",
  alias: "m",
  valueHint: "text",
  description: "The message. `-` reads stdin",
} as const;

async function messageOf(cli: Cli, given: string | undefined): Promise<string> {
  if (given === undefined)
    throw usage("there is no message", { hint: 'Give one with -m "<text>", or with `-m -` on stdin.' });
  return cli.text(given);
}

export const unblock = defineCommand({
  description: "Give a task feedback, which starts its next turn. On a working task it follows the current turn.",
  examples: ['lazy unblock fix -m "Also cover the empty case" --wait', 'lazy unblock fix --agent codex -m "Try again"'],
  args: {
    task: TASK_ARG,
    message: MESSAGE_ARG,
    now: { type: "boolean", description: "End the running turn instead of waiting for it" },
    agent: { type: "string", description: "Hand the task, with its history, to another agent" },
    model: TASK_ARGS.model,
    effort: TASK_ARGS.effort,
    ...WAIT_ARGS,
  },
  async run(cli, args) {
    const { now, agent, model, effort } = args;
    const task = await cli.call("unblock", {
      task: args.task,
      message: await messageOf(cli, args.message),
      now,
      agent,
      model,
      effort,
    });
    return afterLaunch(cli, task, `Feedback stored; ${stateLine(task, cli.paint)}.`, args);
  },
});

export const comment = defineCommand({
  description: "Leave a message for a task's next turn, without starting one.",
  examples: ['lazy comment fix -m "The API is frozen"'],
  args: { task: TASK_ARG, message: MESSAGE_ARG },
  async run(cli, args) {
    const task = await cli.call("comment", { task: args.task, message: await messageOf(cli, args.message) });
    cli.result(task, `${cli.paint.bold(task.code)} gets the comment at its next turn.`);
  },
});
