import { copyFileSync, mkdtempSync, rmSync, statSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SANDBOX_HOME } from "../config/project.ts";
import type { Git, ObjectId } from "../git/git.ts";
import { isQuarantine } from "./quarantine.ts";

/**
 * The paths that differ from HEAD, staged or not, as Latin-1 so that any file name goes back to git unchanged.
 * Unlike `git add`, this never runs git in a nested repository: status lists one as a folder, which is left out.
 */
export async function editedPaths(git: Git): Promise<string[]> {
  const args = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"];
  const entries = (await git.result(args)).stdout.toString("latin1").split("\0").slice(0, -1);
  return entries
    .map((entry) => entry.slice(3))
    .filter((path) => !path.endsWith("/") && !path.startsWith(`${SANDBOX_HOME}/`) && !isQuarantine(path));
}

/** Stages `paths` as they are on disk, and returns the index's tree. */
export async function stage(git: Git, paths: string[], env?: Record<string, string>): Promise<ObjectId> {
  const stdin = Buffer.from(paths.map((path) => `${path}\0`).join(""), "latin1");
  await git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { stdin, env });
  return git.run(["write-tree"], { env });
}

/** The tree of a worktree's files as they are now; undefined if nothing is edited. Its own index stays as it is. */
export async function snapshotEdits(git: Git, adminDir: string): Promise<ObjectId | undefined> {
  const paths = await editedPaths(git);
  if (paths.length === 0) return undefined;
  const scratch = mkdtempSync(join(tmpdir(), "lazy-index-"));
  try {
    const [index, copy] = [join(adminDir, "index"), join(scratch, "index")];
    copyFileSync(index, copy);
    // Git tells by the index's own time which entries it must not take on trust.
    const { atime, mtime } = statSync(index);
    utimesSync(copy, atime, mtime);
    return await stage(git, paths, { GIT_INDEX_FILE: copy });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
