import { lstatSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Base } from "./base.ts";
import { isMovable, scanTree } from "./nested.ts";
import { isQuarantine, moveAside, moveOut } from "./quarantine.ts";
import type { Candidate } from "./scan.ts";
import { submoduleGitDirs } from "./submodules.ts";
import type { TaskTree } from "./tree.ts";

const BARE_PARTS =
  /^(HEAD|(ORIG|FETCH)_HEAD|commondir|config|description|packed-refs|shallow|index|objects|refs|reftable|hooks|info|logs|branches)$/i;

/** A process that the agent left running may plant again; the next scan takes up what is left. */
const MAX_PASSES = 3;

/** Moves a link into the project's `.lazy` folder, which ignores itself. */
function moveLink(tree: TaskTree, path: string): string {
  const folder = join(tree.project.root, ".lazy");
  mkdirSync(folder, { recursive: true });
  if (!lstatSync(join(folder, ".gitignore"), { throwIfNoEntry: false }))
    writeFileSync(join(folder, ".gitignore"), "*\n");
  return moveOut(path, join(folder, "quarantine", tree.code));
}

/** A folder of real work can be given a repository's shape, so only git's parts move, and none that the base tracks. */
async function moveBareParts(tree: TaskTree, base: Base, folder: string): Promise<string[]> {
  const moved: string[] = [];
  for (const name of readdirSync(join(tree.path, folder)).sort()) {
    if (!BARE_PARTS.test(name) || (await base.has(`${folder}/${name}`))) continue;
    moved.push(basename(moveAside(join(tree.path, folder, name))));
  }
  return moved;
}

async function quarantine(tree: TaskTree, base: Base, candidate: Candidate): Promise<string> {
  const path = join(tree.path, candidate.path);
  if (lstatSync(path).isSymbolicLink()) {
    return `${candidate.path} was a link to a git repository, so lazy moved it out of the worktree, to ${moveLink(tree, path)}.`;
  }
  if (candidate.kind === "bare") {
    const parts = (await moveBareParts(tree, base, candidate.path)).join(", ");
    return `${candidate.path} was shaped like a bare git repository, so lazy renamed its parts to ${parts}.`;
  }
  return `${candidate.path} was a nested git repository, so lazy moved it to ${relative(tree.path, moveAside(path))}.`;
}

/** Moves every nested repository aside. No agent may be at work in the tree. */
export async function repairNested(tree: TaskTree): Promise<string[]> {
  const repairs: string[] = [];
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const { candidates, base } = await scanTree(tree);
    const movable = candidates.filter(isMovable);
    if (movable.length === 0) break;
    // In reverse order, what a folder holds moves before the folder does.
    for (const candidate of movable.reverse()) {
      if (lstatSync(candidate.raw, { throwIfNoEntry: false })) repairs.push(await quarantine(tree, base, candidate));
    }
  }
  if (repairs.length === 0) return [];
  const last = `${repairs.pop()} Nothing was deleted. Clone outside the worktree, or ask for the path in \`[guard] allow_nested\`.`;
  return [...repairs, last];
}

/** Before a worktree is deleted: moves what was quarantined, and any nested repository still there, into `into`. */
export async function archiveQuarantines(tree: TaskTree, into: string): Promise<void> {
  let scan = await scanTree(tree);
  if (scan.candidates.length > 0) {
    await repairNested(tree);
    scan = await scanTree(tree);
  }
  for (const path of scan.quarantines) {
    if (!isQuarantine(dirname(path))) moveOut(join(tree.path, path), join(into, dirname(path)));
  }
  const { gitDirs } = submoduleGitDirs(tree);
  for (const dir of [tree.adminDir, ...gitDirs, ...gitDirs.map((gitDir) => join(gitDir, "hooks"))]) {
    if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) continue;
    const destination = join(into, "git-directory", relative(tree.adminDir, dir));
    for (const name of readdirSync(dir).filter(isQuarantine)) moveOut(join(dir, name), destination);
  }
}
