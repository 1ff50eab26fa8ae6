import { usage } from "../common/errors.ts";
import { compare, MAX_ATTEMPTS } from "../operations/compare.ts";
import type { InputOf } from "../operations/table.ts";
import type { Cli } from "./cli.ts";
import { printComparison } from "./commands/compare.ts";
import { mentionUnseenEdits, startedText } from "./commands/start.ts";
import { acrossRestarts } from "./follow.ts";

/** `lazy run` with several agents or attempts. With --wait it fails only if every attempt did. */
export async function runAttempts(
  cli: Cli,
  { agent, after, ...request }: InputOf<"create">,
  each: number,
  flags: { wait: boolean; follow: boolean },
): Promise<number> {
  if (after)
    throw usage("attempts start from one commit, so they cannot wait for another task", {
      hint: `Accept ${after} first.`,
    });
  if (flags.follow)
    throw usage("--follow shows one task", { hint: "Use --wait, or follow them all with `lazy watch`." });
  if (each > MAX_ATTEMPTS) throw usage(`--attempts is at most ${MAX_ATTEMPTS}`);
  const agents = agent
    ?.split(",")
    .map((name) => name.trim())
    .filter(Boolean);
  const started = await cli.call("attempts", { ...request, agents, each });
  await mentionUnseenEdits(cli);
  const text = started.map((task) => startedText(cli, task)).join("\n");
  if (!flags.wait) {
    cli.result(started, text, `Set them side by side with \`lazy compare ${started[0]?.code}\`.`);
    return 0;
  }
  cli.note(text);
  const tasks = started.map(({ id }) => id);
  await acrossRestarts(() => cli.call("wait", { tasks }));
  const compared = await cli.query(compare, { tasks });
  printComparison(cli, compared);
  return Number(compared.every(({ status }) => status === "interrupted"));
}
