import { accessSync, constants, existsSync, lstatSync, readdirSync, type Stats } from "node:fs";
import { setImmediate as nextTurnOfLoop } from "node:timers/promises";
import { errorCode } from "../common/errors.ts";
import { isQuarantine } from "./quarantine.ts";

/** A place in a worktree that may be a repository. */
export interface Candidate {
  /** An entry named `.git`, a folder shaped like a bare repository, a link to either, or a folder that hides its content. */
  kind: "dot-git" | "bare" | "link" | "unlistable";
  /** Relative to the worktree. */
  path: string;
  /** The absolute path, exact even where a name is not UTF-8. */
  raw: string | Buffer;
}

/** What a folder held when it was last read. Names are bytes, spelled as Latin-1. */
export interface Folder {
  name: string;
  inode: number;
  /** The change time at that reading; NaN if a later change could bear the same time. */
  changed: number;
  folders?: Folder[];
  links?: string[];
  dotGits?: string[];
  quarantines?: string[];
  shape?: "bare" | "unlistable";
}

const SLICE_MS = 4;
const GIT_DIRECTORY = /^\.git(\.lazy-quarantine-\d+)?$/i;

export const unreadFolder = (name: string): Folder => ({ name, inode: 0, changed: Number.NaN });

const toRaw = (bytes: string): string | Buffer => (/[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, "latin1") : bytes);

/** File times move in steps of a few milliseconds, or of up to two seconds on file systems that keep no fractions. */
function isSettled({ ctimeMs }: Stats): boolean {
  return Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? 2100 : 30);
}

function canEnter(path: string | Buffer): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch (error) {
    return errorCode(error) === "ENAMETOOLONG";
  }
}

/** Git's own test for a git directory, but for HEAD's content, which can change without the folder changing. */
function isBareShaped(names: Set<string>): boolean {
  return names.has("head") && (names.has("commondir") || (names.has("objects") && names.has("refs")));
}

/** Most folders have none of most things, and an empty list for each would double the memory of a walk. */
function append<T>(list: T[] | undefined, item: T): T[] {
  list?.push(item);
  return list ?? [item];
}

function empty(folder: Folder): void {
  folder.changed = Number.NaN;
  folder.folders = folder.links = folder.dotGits = folder.quarantines = undefined;
}

function read(folder: Folder, path: string | Buffer, stats: Stats): void {
  const changed = isSettled(stats) ? stats.ctimeMs : Number.NaN;
  const known = new Map(folder.folders?.map((child) => [child.name, child]));
  const parts = new Set<string>();
  empty(folder);
  for (const entry of readdirSync(path, { withFileTypes: true, encoding: "latin1" })) {
    const { name } = entry;
    if (entry.isDirectory()) folder.folders = append(folder.folders, known.get(name) ?? unreadFolder(name));
    if (/^\.git$/i.test(name)) folder.dotGits = append(folder.dotGits, name);
    else if (entry.isSymbolicLink()) folder.links = append(folder.links, name);
    if (isQuarantine(name)) folder.quarantines = append(folder.quarantines, name);
    if (/^(objects|refs|commondir)$/i.test(name) || (/^head$/i.test(name) && !entry.isDirectory())) {
      parts.add(name.toLowerCase());
    }
  }
  folder.inode = stats.ino;
  folder.changed = changed;
  folder.shape = isBareShaped(parts) ? "bare" : undefined;
}

/** Brings `folder` up to date. Adding, removing or renaming an entry always moves a folder's change time. */
function refresh(folder: Folder, path: string | Buffer): void {
  let shape: Folder["shape"];
  try {
    const stats = lstatSync(path);
    if (stats.isDirectory()) {
      if (stats.ctimeMs !== folder.changed || stats.ino !== folder.inode) read(folder, path, stats);
      return;
    }
  } catch (error) {
    if (!["ENOENT", "ENOTDIR", "EACCES", "ENAMETOOLONG"].includes(errorCode(error) ?? "")) throw error;
    // A folder that the user cannot even enter, such as a database's, is one in which the user's git cannot run.
    if (canEnter(path)) shape = "unlistable";
  }
  empty(folder);
  folder.shape = shape;
}

function leadsToRepository(link: string): boolean {
  const has = (name: string): boolean => existsSync(toRaw(`${link}/${name}`));
  return has(".git") || (has("HEAD") && (has("commondir") || (has("objects") && has("refs"))));
}

export interface Scan {
  candidates: Candidate[];
  /** What was moved aside earlier, relative to the worktree. */
  quarantines: string[];
  /** How many system calls the next walk will take if nothing changes. */
  lookups: number;
}

/** Walks the worktree at `root`, reading only the folders that changed since `top` was last walked. */
export async function scanFolders(root: string, top: Folder): Promise<Scan> {
  const rootBytes = Buffer.from(root).toString("latin1");
  const candidates: Candidate[] = [];
  const quarantines: string[] = [];
  const relative = (bytes: string): string => Buffer.from(bytes.slice(rootBytes.length + 1), "latin1").toString();
  const add = (kind: Candidate["kind"], bytes: string): void => {
    candidates.push({ kind, path: relative(bytes), raw: toRaw(bytes) });
  };
  const pending: [folder: Folder, path: string, inGitDirectory: boolean][] = [[top, rootBytes, false]];
  let lookups = 0;
  let sliceEnd = performance.now() + SLICE_MS;
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [folder, path, inGitDirectory] = next;
    refresh(folder, toRaw(path));
    lookups += 1 + 2 * (folder.links?.length ?? 0);
    if (folder.shape === "unlistable") add("unlistable", path);
    // At the top, git finds the worktree's own `.git` file first. That file is the pointer guard's.
    if (folder.shape === "bare" && !inGitDirectory && folder !== top) add("bare", path);
    for (const name of folder.dotGits ?? []) if (folder !== top || name !== ".git") add("dot-git", `${path}/${name}`);
    for (const name of folder.links ?? []) if (leadsToRepository(`${path}/${name}`)) add("link", `${path}/${name}`);
    for (const name of folder.quarantines ?? []) quarantines.push(relative(`${path}/${name}`));
    for (const child of folder.folders ?? []) {
      pending.push([child, `${path}/${child.name}`, inGitDirectory || GIT_DIRECTORY.test(child.name)]);
    }
    if (performance.now() > sliceEnd) {
      await nextTurnOfLoop();
      sliceEnd = performance.now() + SLICE_MS;
    }
  }
  return { candidates, quarantines, lookups };
}
