import { patchOf } from "../../git/diff.ts";
import { diff as diffTask } from "../../operations/diff.ts";
import { numberFlag } from "../arguments.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { isTerminal, STDOUT, writeFully } from "../output.ts";
import { colourPatch, statText } from "../present/diff.ts";
import { cell } from "../present/table.ts";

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
        () => (files.length > 0 ? statText(result.files, cli) : ""),
        files.length > 0 ? undefined : "No changes.",
      );
    } else {
      // A pipe gets the exact bytes, so that `git apply` takes them.
      const patch = await patchOf((await cli.reader()).git, from, to);
      writeFully(STDOUT, isTerminal(STDOUT) ? colourPatch(patch.toString(), cli.paint) : patch);
    }
    if (!cli.json)
      for (const path of result.protected) cli.note(`${cell(path)} is protected: accept needs --approve-file for it.`);
  },
});
