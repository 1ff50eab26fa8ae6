import * as z from "zod";
import { refused } from "../common/errors.ts";
import { inspectSettings } from "../config/settings.ts";
import { type ChangedFile, changedFiles, patchOf } from "../git/diff.ts";
import type { ObjectId } from "../git/git.ts";
import type { Task } from "../store/tasks.ts";
import type { Reader } from "../tasks/core.ts";
import { protectedEdits } from "../tasks/protected.ts";
import { revisionOf } from "../tasks/revision.ts";
import { defineQuery, EVERYONE, taskName } from "./operation.ts";

export interface Diff {
  task: string;
  /** Null before the task has started. `to` is what `accept` takes as the reviewed commit. */
  from: ObjectId | null;
  to: ObjectId | null;
  files: ChangedFile[];
  /** Those of them that accept wants approved. */
  protected: string[];
  /** Left out with `stat`. */
  patch?: string;
}

function turnRange({ store }: Reader, task: Task, number: number): { from: ObjectId; to: ObjectId } | undefined {
  const turns = store.turns.of(task.id).filter((each) => each.number !== null);
  const turn = turns.find((each) => each.number === number);
  if (!turn)
    throw refused(`${task.code} has no turn ${number}`, {
      hint: `It has had ${turns.length}; \`lazy show ${task.code}\` numbers them.`,
    });
  if (turn.outcome === "running")
    throw refused(`turn ${number} is still running`, { hint: `\`lazy diff ${task.code}\` shows the work so far.` });
  return turn.fromCommit && turn.toCommit ? { from: turn.fromCommit, to: turn.toCommit } : undefined;
}

export const diff = defineQuery({
  description: "A task's changes against its target, uncommitted edits included.",
  roles: EVERYONE,
  input: z.strictObject({
    task: taskName,
    stat: z.boolean().optional().describe("Only the list of files"),
    turn: z.number().int().positive().optional().describe("Only what this turn changed, counting from 1"),
    sinceReview: z.boolean().optional().describe("Only what changed since a person's last feedback"),
    paths: z.array(z.string()).max(1000).optional().describe("Only the patch of these files"),
  }),
  async run(reader, input): Promise<Diff> {
    const { git, store, project } = reader;
    const task = store.tasks.resolve(input.task);
    const range = input.turn ? turnRange(reader, task, input.turn) : await revisionOf(reader, task);
    if (!range)
      return { task: task.code, from: null, to: null, files: [], protected: [], patch: input.stat ? undefined : "" };
    const { to } = range;
    const from = (input.sinceReview && task.reviewed) || range.from;
    const [files, guarded, patch] = await Promise.all([
      changedFiles(git, from, to),
      protectedEdits(git, inspectSettings(project).settings.permissions.protected, range.from, to),
      input.stat ? undefined : patchOf(git, from, to, input.paths),
    ]);
    return { task: task.code, from, to, files, protected: guarded, patch: patch?.toString() };
  },
});
