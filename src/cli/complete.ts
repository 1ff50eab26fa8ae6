import { OPEN_STATUSES, STATUSES } from "../store/status.ts";
import { COMMON_ARGS } from "./arguments.ts";
import type { Cli } from "./cli.ts";
import type { Arg, Args, Command } from "./command.ts";
import { COMMANDS } from "./commands.ts";
import { summaryOf } from "./help.ts";

export type Candidate = [word: string, description: string];

const TASK_ARGUMENTS = ["task", "tasks", "parent", "after"];

/** Commands that are also of use on a task that has ended. */
const FOR_ANY_TASK = ["show", "diff", "stats"];

function commandCandidates(commands: Record<string, Command>): Candidate[] {
  return Object.entries(commands).flatMap(([name, command]): Candidate[] =>
    command.hidden ? [] : [[name, summaryOf(command)]],
  );
}

async function valueCandidates(cli: Cli, command: string, [name, arg]: [string, Arg]): Promise<Candidate[]> {
  if (arg.type === "enum") return arg.options?.map((option) => [option, ""]) ?? [];
  if (name === "agent") {
    const [{ inspectSettings }, { HARNESS_NAMES }] = await Promise.all([
      import("../config/settings.ts"),
      import("../config/schema.ts"),
    ]);
    const names = [
      ...HARNESS_NAMES.filter((each) => each !== "command"),
      ...Object.keys(inspectSettings(cli.project).settings.agents),
    ];
    return [...new Set(names)].map((agent) => [agent, ""]);
  }
  if (!TASK_ARGUMENTS.includes(name)) return [];
  const { tasks } = (await cli.reader()).store;
  return tasks.labels(command === "reopen" ? ["abandoned"] : FOR_ANY_TASK.includes(command) ? STATUSES : OPEN_STATUSES);
}

/** The flag that waits for its value, or else the positional whose turn it is. */
function expectedArgument(args: Args, before: string[]): [string, Arg] | undefined {
  const entries = Object.entries(args);
  const positionals = entries.filter(([, { type }]) => type === "positional");
  let waiting: [string, Arg] | undefined;
  for (const word of before) {
    if (waiting) waiting = undefined;
    else if (word.startsWith("-")) {
      const isNamed = ([name, arg]: [string, Arg]): boolean =>
        word === `--${name}` || ("alias" in arg && word === `-${arg.alias}`);
      waiting = entries.find((entry) => entry[1].type !== "boolean" && isNamed(entry));
    } else if (!positionals[0]?.[1].multiple) positionals.shift();
  }
  return waiting ?? positionals[0];
}

async function candidates(cli: Cli, [name, ...rest]: string[], current: string): Promise<Candidate[]> {
  if (name === undefined || (name === "help" && rest.length === 0)) {
    const loaded = await Promise.all(Object.entries(COMMANDS).map(async ([key, load]) => [key, await load()]));
    return commandCandidates(Object.fromEntries(loaded));
  }
  const top = Object.hasOwn(COMMANDS, name) ? await COMMANDS[name]?.() : undefined;
  if (top?.subcommands && rest.length === 0 && !current.startsWith("-")) return commandCandidates(top.subcommands);
  const sub = top?.subcommands?.[rest[0] ?? ""];
  const args: Args = { ...(sub ?? top)?.args, ...COMMON_ARGS };
  if (!top || rest.includes("--")) return [];
  if (current.startsWith("-")) {
    const flags = Object.entries(args).filter(([, { type }]) => type !== "positional");
    return flags.map(([flag, { description = "" }]) => [`--${flag}`, description]);
  }
  const expected = expectedArgument(args, rest.slice(sub ? 1 : 0));
  return expected ? valueCandidates(cli, name, expected) : [];
}

/** What could stand in place of the last of `words`. It starts no daemon, and stays silent outside a project. */
export async function complete(cli: Cli, words: string[]): Promise<Candidate[]> {
  const current = words.at(-1) ?? "";
  const all = await candidates(cli, words.slice(0, -1), current).catch(() => []);
  return all.filter(([word]) => word.startsWith(current));
}
