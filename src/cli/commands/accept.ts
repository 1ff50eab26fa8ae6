import { normalize } from "node:path";
import { usage } from "../../common/errors.ts";
import { count, printable } from "../../common/text.ts";
import type { OutputOf } from "../../operations/table.ts";
import type { Cli } from "../cli.ts";
import { defineCommand, TASK_ARG } from "../command.ts";

export function acceptedText({ paint }: Cli, { code, target, result, commit }: OutputOf<"accept">): string {
  const [name, branch] = [paint.bold(code), printable(target)];
  if (result === "already") return `${name} was already accepted.`;
  if (!commit) return `Accepted ${name}. It had no changes that ${branch} lacks, so no commit was made.`;
  return `Accepted ${name} into ${branch} as ${paint.yellow(commit.slice(0, 8))}.`;
}

/** Closing an attempt loses nothing, but it is still the person's to decide. */
export async function offerToClose(cli: Cli, winner: string, rivals: string[], isAgreed: boolean): Promise<void> {
  const others = `${count(rivals.length, "other attempt")} (${rivals.join(", ")})`;
  if (!isAgreed && !(cli.isInteractive && (await cli.confirm(`Close ${others}?`)))) {
    return cli.note(`${others} still open. Close them with \`lazy accept ${winner} --close-others\`.`);
  }
  for (const task of rivals) await cli.call("close", { task, reason: `${winner} was accepted instead` });
  cli.note(`Closed ${others}. Their work is kept.`);
}

export const accept = defineCommand({
  description:
    "Land tasks on their targets, one commit each. Several land in order, and one that is refused does not hold up the rest.",
  examples: ["lazy accept fix", "lazy accept api ui docs --resolve"],
  args: {
    task: { ...TASK_ARG, multiple: true },
    merge: { type: "boolean", description: "Keep the task's commits, under a merge commit" },
    message: {
      type: "string",
      alias: "m",
      valueHint: "text",
      description: "The commit's message. Default: the goal and a summary",
    },
    resolve: { type: "boolean", description: "Send a conflict or a failed check back to the agent" },
    "approve-file": {
      type: "string",
      multiple: true,
      valueHint: "path",
      description: "Allow the change to this protected file",
    },
    "close-others": { type: "boolean", description: "Close the other attempts of its set, without asking" },
    reviewed: { type: "string", valueHint: "commit", description: "Refuse unless the task is still at this commit" },
  },
  async run(cli, { task: names, merge, resolve, reviewed, ...args }) {
    if (reviewed && names.length > 1) throw usage("--reviewed names one commit, so it goes with one task");
    const options = {
      merge,
      resolve,
      reviewed,
      message: await cli.text(args.message),
      approveFiles: args["approve-file"].map((path) => normalize(path)),
    };
    const accepted: OutputOf<"accept">[] = [];
    for (const task of names) {
      try {
        const result = await cli.call("accept", { task, ...options });
        accepted.push(result);
        if (!cli.json) cli.print(acceptedText(cli, result));
        if (result.progress) cli.note(`${result.code}: ${result.progress}`);
        if (result.subtasks.length > 0)
          cli.note(`Its open subtasks now land on ${result.target}: ${result.subtasks.join(", ")}.`);
        const rivals = result.rivals.filter((code) => !names.includes(code));
        if (rivals.length > 0) await offerToClose(cli, result.code, rivals, args["close-others"]);
      } catch (error) {
        if (names.length === 1) throw error;
        cli.error(error);
      }
    }
    cli.result(names.length === 1 ? accepted[0] : accepted, "");
    return Number(accepted.length < names.length);
  },
});
