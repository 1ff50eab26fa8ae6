import { renderUsage } from "citty";
import { COMMON_ARGS } from "./arguments.ts";
import type { Command } from "./command.ts";
import { GROUPS } from "./commands.ts";
import type { Paint } from "./output.ts";

export const summaryOf = ({ description }: Command): string => description.split(/\.(?:\s|$)/)[0] ?? "";

export async function overview({ bold, cyan }: Paint): Promise<string> {
  const lines = ["lazy runs coding agents on tasks, each in its own git worktree and container."];
  for (const [title, group] of Object.entries(GROUPS)) {
    lines.push("", bold(title));
    for (const [name, load] of Object.entries(group)) {
      const command = await load();
      if (!command.hidden) lines.push(`  ${cyan(name.padEnd(11))} ${summaryOf(command)}`);
    }
  }
  return [...lines, "", 'Start with `lazy run "Fix the failing test"`. `lazy <command> --help` has examples.'].join(
    "\n",
  );
}

export async function commandHelp(path: string[], command: Command, { bold }: Paint): Promise<string> {
  const visible = Object.entries(command.subcommands ?? {}).filter(([, { hidden }]) => !hidden);
  const subCommands = Object.fromEntries(
    visible.map(([name, each]) => [name, { meta: { description: summaryOf(each) } }]),
  );
  const usage = await renderUsage({
    meta: { name: ["lazy", ...path].join(" ") },
    args: { ...command.args, json: COMMON_ARGS.json },
    subCommands: visible.length > 0 ? subCommands : undefined,
  });
  // citty colours its text even for a pipe.
  const body = Bun.stripANSI(usage)
    .split("\n")
    .slice(1)
    .map((line) => line.trimEnd().replace(/^[A-Z]{5,}/, bold));
  const examples = command.examples.map((example) => `  ${example}`);
  return [command.description, "", body.join("\n").trim(), "", bold("EXAMPLES"), "", ...examples].join("\n");
}
