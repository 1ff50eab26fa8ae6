import { printable } from "../../common/text.ts";
import { findCheckout } from "../../config/project.ts";
import type { InputOf } from "../../operations/table.ts";
import type { Cli } from "../cli.ts";
import { defineCommand, type Values } from "../command.ts";
import { nextStep } from "../present/task.ts";

export const TASK_ARGS = {
  goal: { type: "string", description: "One line, which becomes the commit's subject" },
  code: { type: "string", description: "A short name. Default: the goal's first words" },
  agent: { type: "string", description: "claude-code, codex, pi, cursor, or a profile's name" },
  model: { type: "string", description: "The model, in the agent's own spelling" },
  effort: { type: "string", description: "The reasoning effort, in the agent's own spelling" },
  parent: { type: "string", valueHint: "task|branch", description: "What it lands on. Default: the current branch" },
  after: { type: "string", valueHint: "task", description: "Start only once this task is accepted" },
} as const;

export async function taskRequest(
  cli: Cli,
  args: Values<typeof TASK_ARGS> & { prompt?: string },
): Promise<InputOf<"create">> {
  const { code, agent, model, effort, parent, after } = args;
  const texts = { goal: await cli.text(args.goal), prompt: await cli.text(args.prompt) };
  return { ...texts, code, agent, model, effort, parent, after, checkout: findCheckout(cli.cwd, cli.env) };
}

export const create = defineCommand({
  description: "Add a task to the backlog without starting it.",
  examples: ['lazy create --goal "Add rate limits" --prompt - < plan.md'],
  args: {
    ...TASK_ARGS,
    goal: { ...TASK_ARGS.goal, required: true },
    prompt: { type: "string", description: "The first message. Default: the goal. `-` reads stdin" },
  },
  async run(cli, args) {
    const task = await cli.call("create", await taskRequest(cli, args));
    cli.result(task, `Created ${cli.paint.bold(task.code)}, to land on ${printable(task.target)}.`, nextStep(task));
  },
});
