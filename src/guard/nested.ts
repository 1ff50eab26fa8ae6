import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { KeyedQueue } from "../common/async.ts";
import { unlessMissing } from "../common/files.ts";
import { Base } from "./base.ts";
import { type Finding, REPAIR_FIX, refuseFindings } from "./finding.ts";
import { readPointer } from "./pointers.ts";
import { type Candidate, type Folder, type Scan, scanFolders, unreadFolder } from "./scan.ts";
import { isWithin, repositoryFaults, resolvePlain, submoduleGitDirs } from "./submodules.ts";
import type { TaskTree } from "./tree.ts";

/** For each task: the folders as last read, what a walk of them costs, and what its base branch is known to hold. */
const memory = new Map<string, { top: Folder; lookups: number; facts: Set<string> }>();
const walks = new KeyedQueue();

export function forgetNested(id: string): void {
  memory.delete(id);
}

/** How many system calls the task's next scan will take; undefined before its first. */
export function scanCost(id: string): number | undefined {
  return memory.get(id)?.lookups;
}

/** The folder that a candidate makes a repository. */
function repositoryFolder({ kind, path }: Candidate): string {
  return kind === "dot-git" ? dirname(path) : path;
}

function isAllowed(tree: TaskTree, candidate: Candidate): boolean {
  const parts = candidate.path.split("/");
  const paths = parts.map((_, index) => parts.slice(0, index + 1).join("/"));
  return tree.allowNested.some((pattern) => {
    const glob = new Bun.Glob(pattern.replace(/^\.?\/|\/$/g, ""));
    return paths.some((path) => glob.match(path)) || glob.match(`${candidate.path}/HEAD`);
  });
}

/** Some tools leave an empty `.git` file to stop git from searching upwards. Git follows only one that starts so. */
function isInertFile({ raw }: Candidate): boolean {
  const stats = lstatSync(raw, { throwIfNoEntry: false });
  if (!stats) return true;
  return stats.isFile() && (stats.size === 0 || readPointer(raw.toString())?.startsWith("gitdir:") === false);
}

/** Whether a `.git` in one of the base's submodules leads to a repository that the submodule guard has checked. */
async function isSubmodule(tree: TaskTree, base: Base, candidate: Candidate): Promise<boolean> {
  const [folder, dotGit] = [repositoryFolder(candidate), join(tree.path, candidate.path)];
  if (lstatSync(dotGit, { throwIfNoEntry: false })?.isDirectory()) {
    if (!(await base.hasSubmodule(folder))) return false;
    return !existsSync(join(dotGit, "modules")) && repositoryFaults(dotGit, tree.path).length === 0;
  }
  const written = /^gitdir: ([^\0\r\n]+)\n?$/.exec(readPointer(dotGit) ?? "")?.[1];
  const target = written && resolvePlain(dirname(dotGit), written);
  if (!target || !isWithin(join(tree.project.gitDir, "worktrees"), target)) return false;
  if (!(await base.hasSubmodule(folder, relative(tree.adminDir, target)))) return false;
  return !existsSync(target) || submoduleGitDirs(tree).gitDirs.includes(target);
}

async function isOrdinary(tree: TaskTree, base: Base, candidate: Candidate): Promise<boolean> {
  if (isAllowed(tree, candidate)) return true;
  if (candidate.kind === "dot-git") return isInertFile(candidate) || isSubmodule(tree, base, candidate);
  if (candidate.kind === "bare") {
    const has = (name: string): Promise<boolean> => base.has(`${candidate.path}/${name}`);
    return (await has("HEAD")) && ((await has("objects")) || has("commondir"));
  }
  if (candidate.kind === "unlistable") return false;
  // Package managers link a workspace's root into node_modules.
  if (unlessMissing(() => realpathSync(candidate.raw)) === tree.path) return true;
  const target = unlessMissing(() => readlinkSync(candidate.raw));
  return target === undefined || base.hasLink(candidate.path, target);
}

/** Walks the worktree, and keeps the candidates that are repositories of the task's own making. */
export function scanTree(tree: TaskTree): Promise<Scan & { base: Base }> {
  return walks.run(tree.id, async () => {
    const known = memory.get(tree.id) ?? { top: unreadFolder(""), lookups: 0, facts: new Set<string>() };
    memory.set(tree.id, known);
    const scan = await scanFolders(tree.path, known.top);
    known.lookups = scan.lookups;
    const base = new Base(tree, known.facts);
    const nested = new Set<Candidate>();
    for (const candidate of scan.candidates) if (!(await isOrdinary(tree, base, candidate))) nested.add(candidate);
    const folders = (keep: boolean): string[] =>
      scan.candidates.filter((each) => each.kind !== "link" && nested.has(each) === keep).map(repositoryFolder);
    const ordinary = new Set(folders(false)).difference(new Set(folders(true)));
    // A link to an ordinary repository in the worktree, such as a submodule, adds nothing to it.
    const leadsToOrdinary = ({ kind, raw }: Candidate): boolean =>
      kind === "link" && ordinary.has(relative(tree.path, unlessMissing(() => realpathSync(raw)) ?? "/"));
    const candidates = [...nested].filter((each) => !leadsToOrdinary(each)).sort((a, b) => (a.path < b.path ? -1 : 1));
    return { ...scan, candidates, base };
  });
}

/** Lazy cannot move what it cannot see into, or what has no name that it can hand to the system. */
export function isMovable({ kind, raw }: Candidate): boolean {
  return kind !== "unlistable" && Buffer.from(raw.toString()).equals(Buffer.from(raw));
}

const DESCRIPTIONS: Record<Candidate["kind"], string> = {
  "dot-git": "is a nested git repository that the base branch does not have",
  bare: "is shaped like a bare git repository that the base branch does not have",
  link: "is a link to a git repository",
  unlistable: "cannot be listed, so it could hide a git repository",
};

const ALLOW_HINT = "If the project's own build makes it, add its path to `[guard] allow_nested` in lazy.toml.";

export async function inspectNested(tree: TaskTree): Promise<Finding[]> {
  return (await scanTree(tree)).candidates.map((candidate) => ({
    guard: "nested",
    path: join(tree.path, candidate.path),
    detail: `${candidate.path} ${DESCRIPTIONS[candidate.kind]}`,
    fix: isMovable(candidate)
      ? `Do not run git there, or open the worktree in an editor, until it is moved aside. ${REPAIR_FIX}\n${ALLOW_HINT}`
      : `Make it readable under a short, plain name, or move it out of ${tree.path}.`,
    repairable: isMovable(candidate),
  }));
}

export async function assertNoNested(tree: TaskTree): Promise<void> {
  refuseFindings(tree.code, await inspectNested(tree));
}
