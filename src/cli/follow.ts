import { errorCode } from "../common/errors.ts";
import type { InputOf } from "../operations/table.ts";
import type { TaskView } from "../operations/views.ts";
import type { Rested, WatchItem } from "../operations/wait.ts";
import type { Cli } from "./cli.ts";
import { toJson } from "./output.ts";
import { nextStep, questionLines, stateHeading, turnFacts } from "./present/task.ts";
import { quote } from "./present/text.ts";

export const WAIT_ARGS = {
  wait: { type: "boolean", description: "Wait for the turn to end, and print its result" },
  follow: { type: "boolean", description: "Show the turn live until it ends" },
} as const;

/** Turns outlive the daemon, so whoever waits for one asks its successor. */
export async function acrossRestarts<T>(ask: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await ask();
    } catch (error) {
      if (errorCode(error) !== "daemon-lost") throw error;
    }
  }
}

function restedText(cli: Cli, task: Rested, withReply: boolean): string {
  const { turn } = task;
  const reply = turn && (withReply || turn.outcome !== "done") && turn.text ? [quote(turn.text, cli)] : [];
  const facts = turn ? turnFacts(turn, cli, `\`lazy show ${task.code} --full\` has it all.`) : [];
  return [stateHeading(task, cli), ...reply, ...facts, ...questionLines(task, cli)].join("\n");
}

export async function waitFor(cli: Cli, input: InputOf<"wait">, single: boolean): Promise<number> {
  const deadline = input.timeout === undefined ? undefined : Date.now() + input.timeout * 1000;
  const remaining = (): number | undefined => deadline && Math.max(0, deadline - Date.now()) / 1000;
  const { tasks, timedOut } = await acrossRestarts(() => cli.call("wait", { ...input, timeout: remaining() }));
  const [first] = tasks;
  const text = (): string => tasks.map((task) => restedText(cli, task, tasks.length === 1)).join("\n");
  cli.result(single ? first : tasks, text, first && tasks.length === 1 ? nextStep(first) : undefined);
  if (timedOut) cli.error(new Error(`timed out after ${input.timeout} seconds`));
  return Number(timedOut || tasks.some(({ status }) => status === "interrupted"));
}

/** Shows a task's turns live. With --json, each event is a line, and the task is the last. */
export async function watchTask(cli: Cli, name: string): Promise<number> {
  const { LiveTurn } = await import("./present/live-turn.ts");
  const live = new LiveTurn(cli);
  const print = (lines: string[]): void => (lines.length > 0 ? cli.print(lines.join("\n")) : undefined);
  let after: InputOf<"watch">["after"];
  const task = await acrossRestarts(() =>
    cli.call("watch", { task: name, after }, (message) => {
      if (message.type !== "item") return;
      const batch = message.item as { items: WatchItem[]; at: typeof after };
      print(batch.items.flatMap((item) => (cli.json ? toJson(item) : live.lines(item))));
      after = batch.at;
    }),
  );
  print(live.flush());
  cli.result(task, () => `\n${restedText(cli, task, false)}`, nextStep(task));
  return Number(task.status === "interrupted");
}

/** How a command that has asked for a turn ends: at once, or with --wait or --follow when the turn does. */
export async function afterLaunch(
  cli: Cli,
  task: TaskView,
  text: string,
  flags: { wait: boolean; follow: boolean },
): Promise<number> {
  if (!flags.wait && !flags.follow) {
    cli.result(task, text, nextStep(task));
    return 0;
  }
  cli.note(text);
  return flags.follow ? watchTask(cli, task.id) : waitFor(cli, { tasks: [task.id] }, true);
}
