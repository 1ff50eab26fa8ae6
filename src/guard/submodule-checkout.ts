import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errorText, refused } from "../common/errors.ts";
import { readText, unlessMissing } from "../common/files.ts";
import { type ConfigEntry, formatConfigFile } from "../git/config-file.ts";
import type { Git, ObjectId } from "../git/git.ts";
import { followFiles } from "../git/move-branch.ts";
import { commitTree, resolveAll } from "../git/refs.ts";
import { hasCommit, type SubmoduleSeed } from "../git/submodules.ts";
import { listEdits, stage } from "./edits.ts";
import { pinned } from "./quarantine.ts";

/** A seed that borrows from `store`, whose objects the new repository will see at `objects`. */
export function seedFrom(store: string, objects: string, head: ObjectId, settings: ConfigEntry[]): SubmoduleSeed {
  return { objects, head, shallow: readText(join(store, "shallow")) ?? "", settings };
}

export const hasRepository = (gitDir: string): boolean => existsSync(join(gitDir, "HEAD"));

export function borrowObjects(gitDir: string, objects: string): void {
  mkdirSync(join(gitDir, "objects", "info"), { recursive: true });
  writeFileSync(join(gitDir, "objects", "info", "alternates"), `${objects}\n`);
}

/** Without objects to borrow, HEAD is left unborn. */
export function createRepository(gitDir: string, { objects, head, shallow, settings }: SubmoduleSeed): void {
  for (const dir of ["refs/heads", "objects"]) mkdirSync(join(gitDir, dir), { recursive: true });
  const format: ConfigEntry[] = head.length === 64 ? [["extensions.objectformat", "sha256"]] : [];
  const config: ConfigEntry[] = [["core.repositoryformatversion", "1"], ...format, ["submodule.active", "."]];
  writeFileSync(join(gitDir, "config"), formatConfigFile([...config, ...settings]));
  if (objects) borrowObjects(gitDir, objects);
  if (shallow) writeFileSync(join(gitDir, "shallow"), shallow);
  writeFileSync(join(gitDir, "HEAD"), objects ? `${head}\n` : "ref: refs/heads/main\n");
}

/** The names in a submodule's folder; undefined if it is gone, or a link now leads elsewhere. */
export function folderContent(folder: string): string[] | undefined {
  return unlessMissing(() => (realpathSync(folder) === folder ? readdirSync(folder) : undefined));
}

/** Gives a submodule's folder its `.git` file, unless it has one. Without it, the parent sees none of its commits. */
export function linkFolder(folder: string, gitDir: string): void {
  if (lstatSync(join(folder, ".git"), { throwIfNoEntry: false })) return;
  pinned(folder, () => writeFileSync(".git", `gitdir: ${gitDir}\n`, { flag: "wx" }));
}

export async function headOf(git: Git): Promise<ObjectId | undefined> {
  return (await resolveAll(git, ["HEAD"]))[0];
}

/** Checks out `to`, keeping edits, as `git submodule update` does. Left behind, it would read as undoing that update. */
export async function updateSubmodule(git: Git, path: string, from: ObjectId, to: ObjectId): Promise<void> {
  if (!(await hasCommit(git, to))) {
    throw refused(`the submodule ${path} has moved to ${to.slice(0, 12)}, which the project's copy of it lacks`, {
      code: "submodule",
      hint: "Run `git submodule update --init --recursive` in the project's checkout, and try again.",
    });
  }
  await followFiles(git, from, to).catch((error: unknown) => {
    throw refused(`the submodule ${path} could not be updated: ${errorText(error)}`, { code: "submodule" });
  });
  await git.run(["update-ref", "--no-deref", "HEAD", to]);
}

/** Commits what is uncommitted in a submodule, and returns its HEAD. A merge in conflict is refused. */
export async function commitEdits(git: Git, path: string, head: ObjectId, message: string): Promise<ObjectId> {
  const edits = await listEdits(git);
  if (edits.length === 0) return head;
  if (await git.run(["ls-files", "--unmerged"])) {
    throw refused(`a merge in the submodule ${path} is not finished`, {
      code: "submodule",
      hint: "Finish or abort it.",
    });
  }
  const tree = await stage(git, edits);
  if (tree === (await git.run(["rev-parse", `${head}^{tree}`]))) return head;
  const commit = await commitTree(git, { tree, parents: [head], message });
  await git.run(["update-ref", "-m", "lazy: commit", "HEAD", commit, head]);
  return commit;
}

/** The tips of a submodule's branches, and its stashes. */
export async function sideCommits(git: Git): Promise<ObjectId[]> {
  const refs = await git.run(["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/stash"]);
  const stashes = refs.endsWith(" refs/stash") ? await git.run(["log", "-g", "--format=%H", "refs/stash", "--"]) : "";
  return [...new Set(`${refs}\n${stashes}`.match(/^[0-9a-f]+/gm))];
}
