import { copyFileSync, mkdtempSync, rmSync, statSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isInSandboxHome } from "../config/project.ts";
import type { Git, ObjectId } from "../git/git.ts";
import { isQuarantine } from "./quarantine.ts";

/** A path that differs from HEAD, staged or not. It is Latin-1, so that any file name goes back to git unchanged. */
export interface Edit {
  path: string;
  isDeleted: boolean;
}

/** Status letters of a path that is gone from the index or the disk, other than one side of a conflict. */
const DELETED = /^(D |[^U]D)/;

/** Unlike `git add`, this never runs git in a nested repository: status lists one as a folder, which is left out. */
export async function listEdits(git: Git): Promise<Edit[]> {
  const args = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"];
  const entries = (await git.result(args)).stdout.toString("latin1").split("\0").slice(0, -1);
  return entries
    .map((entry) => ({ path: entry.slice(3), isDeleted: DELETED.test(entry) }))
    .filter(({ path, isDeleted }) => isDeleted || !(path.endsWith("/") || isInSandboxHome(path) || isQuarantine(path)));
}

/** Stages `edits` as they are on disk, and returns the index's tree. */
export async function stage(git: Git, edits: Edit[], env?: Record<string, string>): Promise<ObjectId> {
  const update = async (flags: string[], deleted: boolean): Promise<void> => {
    const paths = edits.filter(({ isDeleted }) => isDeleted === deleted).map(({ path }) => `${path}\0`);
    if (paths.length === 0) return;
    await git.run(["update-index", ...flags, "-z", "--stdin"], { stdin: Buffer.from(paths.join(""), "latin1"), env });
  };
  // Git will not look at a deleted path where a folder, or a link on the way, has taken its place.
  await update(["--force-remove"], true);
  await update(["--add", "--remove", "--replace"], false);
  return git.run(["write-tree"], { env });
}

/** The tree of a worktree's files as they are now; undefined if nothing is edited. Its own index stays as it is. */
export async function snapshotEdits(git: Git, adminDir: string): Promise<ObjectId | undefined> {
  const edits = await listEdits(git);
  if (edits.length === 0) return undefined;
  const scratch = mkdtempSync(join(tmpdir(), "lazy-index-"));
  try {
    const [index, copy] = [join(adminDir, "index"), join(scratch, "index")];
    copyFileSync(index, copy);
    // Git tells by the index's own time which entries it must not take on trust.
    const { atime, mtime } = statSync(index);
    utimesSync(copy, atime, mtime);
    return await stage(git, edits, { GIT_INDEX_FILE: copy });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
