import { firstLine } from "../common/text.ts";
import type { TaskView } from "../operations/views.ts";
import type { Status } from "../store/status.ts";
import type { Cli } from "./cli.ts";
import { acrossRestarts } from "./follow.ts";
import { isTerminal, STDIN, STDOUT, toJson, writeFully } from "./output.ts";
import { tally, taskTable } from "./present/board.ts";
import { cell, clip } from "./present/table.ts";
import { stateLine } from "./present/task.ts";

/** The other screen, with no cursor; and back. */
const ENTER = "\x1b[?1049h\x1b[?25l";
const LEAVE = "\x1b[?25h\x1b[?1049l";

/** Only for the ages on the screen. Every change of a task arrives as an event. */
const CLOCK_MS = 1000;

const QUIT_KEYS = ["q", "\x03", "\x04", "\x1b"];

/** What a short screen should show first. */
const URGENCY: Status[] = [
  "interrupted",
  "blocked",
  "pairing",
  "working",
  "queued",
  "complete",
  "abandoned",
  "backlog",
];

/** Keeps `tasks` current, and tells `changed` of each batch. */
function follow(
  cli: Cli,
  tasks: Map<string, TaskView>,
  untilRest: boolean,
  changed: (batch: TaskView[]) => void,
): Promise<null> {
  return acrossRestarts(async () =>
    (await cli.daemon()).call("board", { known: [...tasks.keys()], untilRest }, (message) => {
      if (message.type !== "item") return;
      const batch = message.item as TaskView[];
      for (const task of batch) tasks.set(task.id, task);
      changed(batch);
    }),
  );
}

function frame(cli: Cli, tasks: TaskView[]): string {
  const { paint, width } = cli;
  const height = process.stdout.rows || 24;
  const sorted = tasks.toSorted(
    (a, b) => URGENCY.indexOf(a.status) - URGENCY.indexOf(b.status) || a.createdAt - b.createdAt,
  );
  const table = taskTable(sorted.slice(0, height), cli).split("\n");
  const room = Math.max(1, height - 3);
  const footer = table.length > room ? "q quits. `lazy list` has the rest." : "q quits.";
  const lines = [paint.bold(tally(tasks)), "", ...table.slice(0, room), paint.dim(footer)].slice(0, height);
  // Each line is erased first: erasing after a full one would take its last character.
  return `\x1b[H${lines.map((line) => `\x1b[2K${clip(line, width)}`).join("\n")}${lines.length < height ? "\n\x1b[J" : ""}`;
}

async function fullScreen(cli: Cli): Promise<void> {
  const tasks = new Map<string, TaskView>();
  const draw = (): void => writeFully(STDOUT, frame(cli, [...tasks.values()]));
  const { promise: quit, resolve } = Promise.withResolvers<void>();
  // Whatever starting the daemon has to say stays on the normal screen.
  await (await cli.daemon()).start();
  writeFully(STDOUT, ENTER);
  process.stdin.setRawMode(true).on("data", (key) => QUIT_KEYS.includes(key.toString()) && resolve());
  process.stdout.on("resize", draw);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
  const clock = setInterval(draw, CLOCK_MS);
  try {
    await Promise.race([follow(cli, tasks, false, draw), quit]);
  } finally {
    clearInterval(clock);
    process.stdin.setRawMode(false);
    writeFully(STDOUT, LEAVE);
  }
}

/** For a pipe: a line for each piece of news, until nothing runs. */
async function log(cli: Cli): Promise<void> {
  const told = new Map<string, string[]>();
  const tasks = new Map<string, TaskView>();
  await follow(cli, tasks, true, (batch) => {
    for (const task of batch) {
      const { id, code, progress, questions } = task;
      const news = [
        stateLine(task, cli.paint),
        ...(progress ? [`${code} · ${cell(firstLine(progress))}`] : []),
        ...questions.map((question) => `${code} ? ${cell(question)}`),
      ];
      const fresh = news.filter((line) => !told.get(id)?.includes(line));
      told.set(id, news);
      if (fresh.length > 0) cli.print(cli.json ? toJson(task) : fresh.join("\n"));
    }
  });
  if (!cli.json) cli.note(tally([...tasks.values()]));
}

/** `lazy watch` with no task. */
export function watchAll(cli: Cli): Promise<void> {
  return cli.canRedraw(STDOUT) && isTerminal(STDIN) && !cli.json ? fullScreen(cli) : log(cli);
}
