import { errorCode } from "../common/errors.ts";
import { list } from "../operations/list.ts";
import type { TaskView } from "../operations/views.ts";
import { isActive, needsPerson } from "../store/status.ts";
import type { Cli } from "./cli.ts";
import { tally, taskTable } from "./present/board.ts";
import { nextStep } from "./present/task.ts";
import { wrap } from "./present/text.ts";

function nextCommand(tasks: TaskView[]): string {
  if (tasks.some(({ status }) => needsPerson(status))) return "Go through what waits with `lazy review`.";
  if (tasks.some(({ status }) => isActive(status))) return "Follow the work with `lazy watch`.";
  return tasks.map(nextStep).find(Boolean) ?? 'Start a task with `lazy run "<what to do>"`.';
}

/** Bare `lazy`: what needs a person, and what to run next. */
export async function home(cli: Cli): Promise<void> {
  const tasks = await cli.query(list, {}).catch((error: unknown) => {
    if (errorCode(error) !== "no-repository" || cli.json) throw error;
  });
  if (!tasks) return cli.print(await (await import("./help.ts")).overview(cli.paint));
  const waiting = tasks.filter(({ status }) => needsPerson(status));
  const summary = cli.paint.bold(wrap(tasks.length > 0 ? tally(tasks) : "No open tasks.", cli.width));
  const text = (): string => (waiting.length > 0 ? `${summary}\n\n${taskTable(waiting, cli)}\n` : summary);
  cli.result(tasks, text, `${nextCommand(tasks)}\n\`lazy --help\` lists the commands.`);
}
