import { type Dirent, lstatSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join, normalize, resolve } from "node:path";
import { readUntrusted, unlessMissing } from "../common/files.ts";
import { type ConfigEntry, formatConfigFile, parseConfigFile } from "../git/config-file.ts";
import { type Finding, REPAIR_FIX } from "./finding.ts";
import { isQuarantine, moveAside } from "./quarantine.ts";
import type { TaskTree } from "./tree.ts";

const CONFIG_LIMIT = 256 * 1024;
const ANY = /^/;
/** Neither an option nor a `helper::address`, which names a program. */
const URL = /^(?!-|[\w+.-]*::)/;

/** Every setting that cloning, `git submodule` and git-lfs write into a submodule's repository, with its values. */
const ORDINARY_SETTINGS: [key: RegExp, value: RegExp][] = [
  [/^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)$/, ANY],
  [/^extensions\.(objectformat|refstorage|submodulepathconfig)$/, ANY],
  [/^remote\..+\.url$/, URL],
  [/^remote\..+\.(fetch|tagopt|promisor|partialclonefilter)$/, ANY],
  [/^branch\..+\.(remote|merge|rebase)$/, URL],
  [/^submodule\.(.+\.)?active$|^submodule\.alternate(location|errorstrategy)$/, ANY],
  [/^submodule\..+\.url$/, URL],
  [/^submodule\..+\.update$/, /^(checkout|rebase|merge|none)$/],
  [/^lfs\.(repositoryformatversion|.+\.access)$/, ANY],
];

interface Fault {
  path: string;
  problem: string;
  /** For a config file: the settings that may stay. */
  keep?: ConfigEntry[];
}

export function isWithin(dir: string, path: string): boolean {
  return path === dir || path.startsWith(`${dir}/`);
}

/** Where a path in a git file leads. Undefined if it has `..` after a name, which a link would send elsewhere. */
export function resolvePlain(from: string, path: string): string | undefined {
  return normalize(path) === path ? resolve(from, path) : undefined;
}

function isOrdinary([key, value]: ConfigEntry, gitDir: string, worktree: string): boolean {
  if (key !== "core.worktree") return ORDINARY_SETTINGS.some(([keys, values]) => keys.test(key) && values.test(value));
  const target = resolvePlain(gitDir, value);
  return target !== undefined && isWithin(worktree, unlessMissing(() => realpathSync(target)) ?? target);
}

function configFaults(gitDir: string, worktree: string): Fault[] {
  const path = join(gitDir, "config");
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return [];
  const content = stats.isFile() && stats.size <= CONFIG_LIMIT ? readUntrusted(path, CONFIG_LIMIT) : undefined;
  // Git stops reading a key at a zero byte, so it would see another key than the one checked here.
  const entries = content && !content.includes(0) ? parseConfigFile(content) : undefined;
  if (!entries) return [{ path, problem: "is not a plain git config file", keep: [] }];
  const keep = entries.filter((entry) => isOrdinary(entry, gitDir, worktree));
  const odd = new Set(entries.filter((entry) => !keep.includes(entry)).map(([key]) => key));
  if (odd.size === 0) return [];
  const problem = odd.delete("core.worktree")
    ? "has a core.worktree outside the task's worktree"
    : `sets ${[...odd].slice(0, 5).join(", ")}, which \`git submodule\` never does`;
  return [{ path, problem, keep }];
}

function list(dir: string): Dirent[] {
  return unlessMissing(() => readdirSync(dir, { withFileTypes: true })) ?? [];
}

/** What in one submodule's git directory could run a program, or reach outside the worktree. */
export function repositoryFaults(gitDir: string, worktree: string): Fault[] {
  const faults = configFaults(gitDir, worktree);
  const commondir = join(gitDir, "commondir");
  if (lstatSync(commondir, { throwIfNoEntry: false })) {
    faults.push({ path: commondir, problem: "sends git to another repository's settings" });
  }
  const hooks = join(gitDir, "hooks");
  if (lstatSync(hooks, { throwIfNoEntry: false })?.isSymbolicLink()) {
    return [...faults, { path: hooks, problem: "is a link to hooks elsewhere" }];
  }
  const live = list(hooks).filter(({ name }) => !name.endsWith(".sample") && !isQuarantine(name));
  return [...faults, ...live.map(({ name }) => ({ path: join(hooks, name), problem: "is a live hook" }))];
}

/** The git directories under `modules`, at any depth, and the links there. A submodule's name may hold slashes. */
export function submoduleGitDirs(tree: TaskTree): { gitDirs: string[]; links: string[] } {
  const found = { gitDirs: [] as string[], links: [] as string[] };
  const visit = (dir: string): void => {
    const stats = lstatSync(dir, { throwIfNoEntry: false });
    if (stats?.isSymbolicLink()) found.links.push(dir);
    if (!stats?.isDirectory()) return;
    const entries = list(dir).filter((entry) => !(entry.isSymbolicLink() && isQuarantine(entry.name)));
    if (entries.some((entry) => /^head$/i.test(entry.name) && !entry.isDirectory())) {
      found.gitDirs.push(dir);
      visit(join(dir, "modules"));
    } else for (const { name } of entries) visit(join(dir, name));
  };
  visit(join(tree.adminDir, "modules"));
  return found;
}

function submoduleFaults(tree: TaskTree): Fault[] {
  const { gitDirs, links } = submoduleGitDirs(tree);
  return [
    ...links.map((path) => ({ path, problem: "is a link to a repository elsewhere" })),
    ...gitDirs.flatMap((gitDir) => repositoryFaults(gitDir, tree.path)),
  ];
}

export function inspectSubmodules(tree: TaskTree): Finding[] {
  return submoduleFaults(tree).map(({ path, problem }) => ({
    guard: "submodule",
    path,
    detail: `${path} ${problem}`,
    fix: REPAIR_FIX,
    repairable: true,
  }));
}

export function repairSubmodules(tree: TaskTree): string[] {
  return submoduleFaults(tree).map(({ path, problem, keep }) => {
    const kept = moveAside(path);
    // Without core.worktree, git takes the folder of the submodule's `.git` file, which is the right one.
    if (keep) writeFileSync(path, formatConfigFile(keep), { flag: "wx" });
    return `${path} ${problem}, so lazy ${keep ? "reset it and kept the original as" : "moved it to"} ${kept}.`;
  });
}
