import { count, keepFirst, printable } from "../../common/text.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { afterLaunch, WAIT_ARGS } from "../follow.ts";
import { indent, nextStep, stateLine } from "../present/task.ts";

export const stop = defineCommand({
  description: "End a task's running turn. Its work and session are kept.",
  examples: ["lazy stop fix"],
  args: { task: TASK_ARG },
  async run(cli, args) {
    const task = await cli.call("stop", { task: args.task });
    const name = cli.paint.bold(task.code);
    cli.result(
      task,
      task.stopped ? `Stopped ${name}.` : `${name} was not running; it is ${task.status}.`,
      nextStep(task),
    );
  },
});

export const resume = defineCommand({
  description: "Go on with a task whose turn was stopped or interrupted.",
  examples: ["lazy resume fix --follow"],
  args: { task: TASK_ARG, ...WAIT_ARGS },
  async run(cli, args) {
    const task = await cli.call("resume", { task: args.task });
    return afterLaunch(cli, task, `${stateLine(task, cli.paint)}.`, args);
  },
});

export const sync = defineCommand({
  description: "Merge a task's target into it. A clean merge uses no model; conflicts go to the task's own agent.",
  examples: ["lazy sync fix --wait"],
  args: { task: TASK_ARG, ...WAIT_ARGS },
  async run(cli, args) {
    const task = await cli.call("sync", { task: args.task });
    const [name, target] = [cli.paint.bold(task.code), printable(task.target)];
    if (task.result === "resolving") {
      const text = `${name} conflicts with ${target} in ${count(task.conflicts.length, "file")}, which its agent now resolves:`;
      return afterLaunch(cli, task, `${text}\n${indent(keepFirst(task.conflicts).join("\n"))}`, args);
    }
    cli.result(
      task,
      task.result === "merged" ? `Merged ${target} into ${name}.` : `${name} is up to date with ${target}.`,
      nextStep(task),
    );
  },
});

export const redo = defineCommand({
  description:
    "Start a task again from its target's tip. Its agent gets the prompt, the feedback so far and what was learned.",
  examples: ["lazy redo fix"],
  args: { task: TASK_ARG, ...WAIT_ARGS },
  async run(cli, args) {
    const task = await cli.call("redo", { task: args.task });
    const text = `${cli.paint.bold(task.code)} starts again from ${printable(task.target)}. Its earlier work is kept under refs/lazy/.`;
    return afterLaunch(cli, task, text, args);
  },
});
