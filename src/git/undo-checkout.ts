import { lstatSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorData, failed, type LazyError } from "../common/errors.ts";
import { unlessMissing } from "../common/files.ts";
import type { Git, ObjectId } from "./git.ts";

const nulSeparated = (paths: string[]): string => paths.map((path) => `${path}\0`).join("");

async function putBack(git: Git, from: ObjectId, to: ObjectId): Promise<void> {
  const names = async (...args: string[]): Promise<Set<string>> =>
    new Set(await git.fields([args[0] ?? "", "-z", "--name-only", "--no-renames", ...args.slice(1)]));
  const [changing, added, staged, edited, usersOwn] = await Promise.all([
    names("diff-tree", "-r", from, to),
    names("diff-tree", "-r", "--diff-filter=A", from, to),
    names("diff-index", "--cached", from, "--"),
    names("diff"),
    names("diff", "--diff-filter=d", to, "--"),
  ]);
  for (const path of added.difference(staged)) {
    const file = join(git.place.cwd, path);
    const stats = unlessMissing(() => lstatSync(file));
    if (stats && !stats.isDirectory() && realpathSync(dirname(file)) === dirname(file)) rmSync(file);
  }
  // Only what is missing, or is exactly as in `to`, can have been git's doing.
  const written = [...changing.intersection(edited).difference(usersOwn)];
  await git.run(["checkout-index", "--force", "-u", "-z", "--stdin"], { stdin: nulSeparated(written) });
}

/**
 * A filter that fails, or a folder that cannot be written, stops git with some files changed and the index as it was.
 * This puts them back, and returns the error to report. No untracked file may have been in the way of `to`.
 */
export async function undoCheckout(git: Git, from: ObjectId, to: ObjectId, cause: unknown): Promise<LazyError> {
  const state = await putBack(git, from, to).then(
    () => "Nothing was changed.",
    () => "The branch has not moved, but some files have changed; `git status` there shows them.",
  );
  return failed(`git could not update the files in ${git.place.cwd}`, {
    code: "checkout",
    details: errorData(cause).details,
    hint: `${state} Put the cause right, and try again.`,
  });
}
