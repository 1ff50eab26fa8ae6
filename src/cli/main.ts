import { errorData, usage } from "../common/errors.ts";
import { nearest, shellWord } from "../common/text.ts";
import { VERSION } from "../common/version.ts";
import { flagsAsText, parseArguments } from "./arguments.ts";
import { Cli } from "./cli.ts";
import type { Command } from "./command.ts";
import { COMMANDS } from "./commands.ts";

/** What other tools call lazy's commands. They are suggested, never run. */
const HABITS = new Map(
  Object.entries({
    list: "ls ps status tasks",
    show: "log logs view info",
    run: "new add",
    accept: "merge approve land",
    close: "rm remove delete",
    stop: "kill cancel",
    shell: "exec ssh",
    search: "find grep",
    unblock: "reply feedback",
  }).flatMap(([command, words]) => words.split(" ").map((word) => [word, command] as const)),
);

function adviceFor(path: string[], word: string, known: string[]): string {
  const start = ["lazy", ...path].join(" ");
  if (word.startsWith("-")) return `Flags go after the command. \`${start} --help\` lists the commands.`;
  const guess = (path.length === 0 && HABITS.get(word)) || nearest(word, known);
  if (guess) return `Did you mean \`${start} ${guess}\`?`;
  if (path.length === 0 && /\S\s+\S/.test(word))
    return `To hand that to an agent, run \`lazy run ${shellWord(word)}\`.`;
  return `\`${start} --help\` lists the commands.`;
}

function unknownCommand(path: string[], word: string, known: string[]): Error {
  return usage(`unknown ${word.startsWith("-") ? "flag" : "command"} "${word}"`, {
    hint: adviceFor(path, word, known),
  });
}

async function dispatch(cli: Cli, argv: string[]): Promise<number> {
  const [first = "", ...others] = argv;
  if (first === "help" && others.length > 0) return dispatch(cli, [...others, "--help"]);
  if (first === "--version" || first === "-v") {
    cli.print(`lazy ${VERSION}`);
    return 0;
  }
  if (argv.length === 0 || (first === "--json" && others.length === 0)) {
    cli.json = argv.length > 0;
    await (await import("./home.ts")).home(cli);
    return 0;
  }
  if (["help", "--help", "-h"].includes(first)) {
    cli.print(await (await import("./help.ts")).overview(cli.paint));
    return 0;
  }
  const load = Object.hasOwn(COMMANDS, first) ? COMMANDS[first] : undefined;
  if (!load) throw unknownCommand([], first, Object.keys(COMMANDS));
  let command: Command = await load();
  const path = [first];
  const { subcommands } = command;
  const [word] = others;
  if (subcommands && word && !word.startsWith("-")) {
    if (!Object.hasOwn(subcommands, word)) throw unknownCommand(path, word, Object.keys(subcommands));
    command = subcommands[word] as Command;
    path.push(word);
  }
  const words = argv.slice(path.length);
  const args = parseArguments(
    command.flagsAreText ? flagsAsText(words, command.args) : words,
    command.args,
    path.join(" "),
  );
  cli.json = Boolean(args.json);
  if (args.help) cli.print(await (await import("./help.ts")).commandHelp(path, command, cli.paint));
  else if (command.run) return (await command.run(cli, args)) ?? 0;
  else {
    const names = Object.entries(subcommands ?? {}).flatMap(([name, { hidden }]) => (hidden ? [] : [name]));
    throw usage(`lazy ${first} needs one of: ${names.join(", ")}`, {
      hint: `Run \`lazy ${first} --help\` for its usage.`,
    });
  }
  return 0;
}

/** `lazy`. Every error ends here, and becomes the exit code. */
export async function main(argv: string[]): Promise<void> {
  const cli = new Cli(process.cwd(), { ...process.env });
  try {
    process.exit(await dispatch(cli, argv));
  } catch (error) {
    cli.error(error);
    process.exit(errorData(error).kind === "usage" ? 2 : 1);
  }
}
