import { printable } from "../../common/text.ts";
import type { OutputOf } from "../../operations/table.ts";
import type { Cli } from "../cli.ts";
import { defineCommand, TASK_ARG } from "../command.ts";

export function acceptedText({ paint }: Cli, { code, target, result, commit }: OutputOf<"accept">): string {
  const [name, branch] = [paint.bold(code), printable(target)];
  if (result === "already") return `${name} was already accepted.`;
  if (!commit) return `Accepted ${name}. It had no changes that ${branch} lacks, so no commit was made.`;
  return `Accepted ${name} into ${branch} as ${paint.yellow(commit.slice(0, 8))}.`;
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
    reviewed: { type: "string", valueHint: "commit", description: "Refuse unless the task is still at this commit" },
  },
  async run(cli, { task: names, merge, resolve, reviewed, ...args }) {
    const options = {
      merge,
      resolve,
      reviewed,
      message: await cli.text(args.message),
      approveFiles: args["approve-file"],
    };
    const accepted: OutputOf<"accept">[] = [];
    for (const task of names) {
      try {
        const result = await cli.call("accept", { task, ...options });
        accepted.push(result);
        if (!cli.json) cli.print(acceptedText(cli, result));
        if (result.progress) cli.note(`${result.code}: ${result.progress}`);
      } catch (error) {
        if (names.length === 1) throw error;
        cli.error(error);
      }
    }
    cli.result(names.length === 1 ? accepted[0] : accepted, "");
    return Number(accepted.length < names.length);
  },
});
