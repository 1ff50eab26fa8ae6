import { existsSync } from "node:fs";
import { join } from "node:path";
import { readGitConfig } from "../git/config.ts";
import type { ConfigEntry } from "../git/config-file.ts";
import type { Git, ObjectId } from "../git/git.ts";
import { followIndex } from "../git/move-branch.ts";
import { hasCommit, listSubmodules, type Submodule, storeGit } from "../git/submodules.ts";
import { openWorktree } from "../guard/handle.ts";
import { moveAside } from "../guard/quarantine.ts";
import {
  borrowObjects,
  createRepository,
  folderContent,
  hasRepository,
  headOf,
  linkFolder,
  seedFrom,
  updateSubmodule,
} from "../guard/submodule-checkout.ts";
import type { TaskTree } from "../guard/tree.ts";

/** In the host's repository for a submodule: the HEAD that it and the sandbox's last agreed on. */
export const SHARED = "refs/lazy/shared";

/** Whether there is anything to ask git about. It is all that a project without submodules pays. */
export function usesSubmodules(tree: TaskTree): boolean {
  return existsSync(join(tree.path, ".gitmodules")) || existsSync(join(tree.adminDir, "modules"));
}

/** Git in the worktree's checkout of a submodule, on the host; undefined if it has none. */
export async function openSubmodule(tree: TaskTree, submodule: Submodule): Promise<Git | undefined> {
  const gitDir = join(tree.adminDir, submodule.place);
  if (!hasRepository(gitDir) || !folderContent(join(tree.path, submodule.path))?.length) return undefined;
  // The user may have initialised the submodule, or moved the project, since the task began.
  if (submodule.store) borrowObjects(gitDir, join(submodule.store, "objects"));
  linkFolder(join(tree.path, submodule.path), gitDir);
  return openWorktree(tree, submodule);
}

async function populate(tree: TaskTree, submodule: Submodule): Promise<void> {
  const { store, commit, path, place } = submodule;
  const [folder, gitDir] = [join(tree.path, path), join(tree.adminDir, place)];
  if (!store || folderContent(folder)?.length !== 0) return;
  const lender = storeGit(tree.project, store);
  const [isThere, config] = await Promise.all([hasCommit(lender, commit), readGitConfig(lender)]);
  if (!isThere) return;
  const url = config.get("remote.origin.url") ?? "";
  const remote: ConfigEntry[] = [
    ["remote.origin.url", url],
    ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"],
  ];
  const isPlainUrl = url !== "" && !/^-|::/.test(url);
  createRepository(gitDir, seedFrom(store, join(store, "objects"), commit, isPlainUrl ? remote : []));
  linkFolder(folder, gitDir);
  const git = await openWorktree(tree, submodule);
  await git.run(["read-tree", "--reset", "-u", commit]);
}

/** Checks out each submodule of `commit` whose folder is empty and whose objects the project has. Nothing is fetched. */
export async function populateSubmodules(tree: TaskTree, commit: ObjectId): Promise<void> {
  if (!usesSubmodules(tree)) return;
  for (const submodule of await listSubmodules(tree.project, commit)) await populate(tree, submodule);
}

/** Runs `followFiles`, which brings the worktree from one commit to another, and takes the submodules along. */
export async function followSubmodules(
  tree: TaskTree,
  from: ObjectId,
  to: ObjectId,
  followFiles: () => Promise<void>,
): Promise<void> {
  const [before, after] = usesSubmodules(tree)
    ? await Promise.all([listSubmodules(tree.project, from), listSubmodules(tree.project, to)])
    : [[], []];
  for (const submodule of before) {
    const next = after.find(({ path }) => path === submodule.path);
    const git = next?.commit !== submodule.commit && (await openSubmodule(tree, submodule));
    const head = git && (await headOf(git));
    if (!git || !head) continue;
    // The files of a submodule that was dropped would otherwise be committed as the task's own.
    if (!next) moveAside(join(tree.path, submodule.path));
    else if (head === submodule.commit) await updateSubmodule(git, submodule.path, head, next.commit);
  }
  await followFiles();
  await populateSubmodules(tree, to);
}

/** Moves the host's HEAD and index of a submodule to a commit whose files are there already. */
export async function adoptCommit(git: Git, commit: ObjectId): Promise<void> {
  const head = await headOf(git);
  if (head === commit) return;
  await followIndex(git, head ?? null, commit);
  await git.run(["update-ref", "--no-deref", "HEAD", commit]);
}
