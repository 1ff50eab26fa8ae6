import { count, printable } from "../../common/text.ts";
import { patchOf } from "../../git/diff.ts";
import { type Diff, diff as diffTask } from "../../operations/diff.ts";
import { numberFlag } from "../arguments.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { isTerminal, type Paint, STDOUT, writeFully } from "../output.ts";

function statText({ files }: Diff, { green, red }: Paint): string {
  const size = (added: number, deleted: number): string => `${green(`+${added}`)} ${red(`-${deleted}`)}`;
  const lines = files.map(({ path, oldPath, additions, deletions }) => {
    const name = printable(oldPath ? `${oldPath} → ${path}` : path).replaceAll("\n", "\\n");
    return `${name}  ${additions === null ? "binary" : size(additions, deletions ?? 0)}`;
  });
  const total = (field: "additions" | "deletions"): number => files.reduce((sum, file) => sum + (file[field] ?? 0), 0);
  return [...lines, `${count(files.length, "file")} changed, ${size(total("additions"), total("deletions"))}`].join(
    "\n",
  );
}

/** A reviewer must see a control character in code, so it is shown rather than dropped. */
export function colourPatch(patch: string, paint: Paint): string {
  const visible = patch.replace(
    /[^\P{Cc}\n\t\r]|\r(?!\n)|[\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`,
  );
  return visible.replace(/^(diff --git|@@|\+|-).*/gm, (line, start: string) =>
    (start === "+" ? paint.green : start === "-" ? paint.red : start === "@@" ? paint.cyan : paint.bold)(line),
  );
}

export const diff = defineCommand({
  description: "Show what a task would land, uncommitted edits included.",
  examples: ["lazy diff fix --stat", "lazy diff fix --turn 2"],
  args: {
    task: TASK_ARG,
    stat: { type: "boolean", description: "Only the list of files" },
    turn: { type: "string", valueHint: "n", description: "Only what this turn changed, counting from 1" },
    "since-review": { type: "boolean", description: "Only what changed since your last feedback" },
  },
  async run(cli, args) {
    const input = { task: args.task, turn: numberFlag("turn", args.turn), sinceReview: args["since-review"] };
    const result = await cli.query(diffTask, { ...input, stat: args.stat || !cli.json });
    const { from, to, files } = result;
    if (cli.json || args.stat || !from || !to || files.length === 0) {
      cli.result(
        result,
        () => (files.length > 0 ? statText(result, cli.paint) : ""),
        files.length > 0 ? undefined : "No changes.",
      );
    } else {
      // A pipe gets the exact bytes, so that `git apply` takes them.
      const patch = await patchOf((await cli.reader()).git, from, to);
      writeFully(STDOUT, isTerminal(STDOUT) ? colourPatch(patch.toString(), cli.paint) : patch);
    }
    if (!cli.json)
      for (const path of result.protected) cli.note(`${path} is protected: accept needs --approve-file for it.`);
  },
});
