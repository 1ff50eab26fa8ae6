import { readSync } from "node:fs";
import { errorCode } from "../../common/errors.ts";
import type { Cli } from "../cli.ts";
import { STDIN, STDOUT, writeFully } from "../output.ts";

/** What a shell exits with when it cannot find or start a program. */
const NOT_STARTED = [126, 127];

const NEWLINE = 10;

/**
 * A line that the person types, or undefined at Ctrl-D. It takes no byte beyond it, and leaves no reader behind that
 * would take keys from an editor.
 */
export function askLine(question: string): string | undefined {
  writeFully(STDOUT, `${question} `);
  const [byte, line] = [new Uint8Array(1), [] as number[]];
  for (;;) {
    try {
      if (readSync(STDIN, byte) === 0) break;
      if (byte[0] === NEWLINE) return Buffer.from(line).toString().trim();
      line.push(...byte);
    } catch (error) {
      if (errorCode(error) !== "EAGAIN" && errorCode(error) !== "EINTR") throw error;
      Bun.sleepSync(10);
    }
  }
  writeFully(STDOUT, "\n");
  return line.length > 0 ? Buffer.from(line).toString().trim() : undefined;
}

/** Hands the terminal to a program. Ctrl-C is then the program's, and does not end the review. */
export async function handOver(cli: Cli, argv: string[], stdin?: string): Promise<number> {
  const ignore = (): void => {};
  process.on("SIGINT", ignore).on("SIGQUIT", ignore);
  try {
    const stdio: Bun.Spawn.SpawnOptions<Bun.Spawn.Writable, "inherit", "inherit">["stdio"] = [
      stdin === undefined ? "inherit" : Buffer.from(stdin),
      "inherit",
      "inherit",
    ];
    // Never in a task's worktree, whose files an editor might load as its settings.
    return await Bun.spawn(argv, { cwd: cli.project.root, env: { LESS: "FRX", LV: "-c", ...cli.env }, stdio }).exited;
  } finally {
    process.off("SIGINT", ignore).off("SIGQUIT", ignore);
  }
}

/** The program that git would use, as a command for the shell. */
async function gitChoice(cli: Cli, name: "GIT_PAGER" | "GIT_EDITOR"): Promise<string> {
  const { git } = await cli.reader();
  return git.run(["var", name], { env: { GIT_EDITOR: cli.env.GIT_EDITOR }, allow: [1, 128] });
}

/** A trap keeps the shell alive through a Ctrl-C that its program handles. */
const shell = (command: string, ...args: string[]): string[] => [
  "sh",
  "-c",
  `trap : INT QUIT; ${command}`,
  "sh",
  ...args,
];

/** Shows safe text in the user's pager. */
export async function page(cli: Cli, text: string): Promise<void> {
  const pager = await gitChoice(cli, "GIT_PAGER");
  const code = await handOver(cli, shell(pager || "cat"), text.endsWith("\n") ? text : `${text}\n`);
  if (NOT_STARTED.includes(code)) cli.print(text.trimEnd());
}

/** Opens a file in the user's editor, and says whether that ended well. */
export async function edit(cli: Cli, path: string): Promise<boolean> {
  const editor = cli.env.VISUAL || cli.env.EDITOR || (await gitChoice(cli, "GIT_EDITOR")) || "vi";
  const code = await handOver(cli, shell(`${editor} "$@"`, path));
  if (NOT_STARTED.includes(code)) cli.note("Set $EDITOR to the editor that you use.");
  return code === 0;
}
