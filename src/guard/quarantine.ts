import { cpSync, lstatSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { errorCode, failed } from "../common/errors.ts";

/** Ignore patterns for whatever was moved aside, so that it never lands. */
export const QUARANTINE_EXCLUDES: string[] = ["*.lazy-quarantine-[0-9]*"];

/** Whether `path` is, or lies in, something that was moved aside. */
export function isQuarantine(path: string): boolean {
  return /\.lazy-quarantine-\d/.test(path);
}

function freeName(dir: string, name: string): string {
  for (let id = 1; ; id++) {
    const candidate = `${name.slice(0, 60)}.lazy-quarantine-${id}`;
    if (!lstatSync(join(dir, candidate), { throwIfNoEntry: false })) return candidate;
  }
}

/**
 * Runs `act` with `dir` as the working directory. A process that the agent left running could swap a folder on the way
 * for a link to the user's repository at any moment; a working directory stays the folder that was checked.
 */
export function pinned<T>(dir: string, act: () => T): T {
  const previous = process.cwd();
  process.chdir(dir);
  try {
    if (process.cwd() !== dir) throw failed(`${dir} was replaced by a link while lazy was repairing it`);
    return act();
  } finally {
    process.chdir(lstatSync(previous, { throwIfNoEntry: false }) ? previous : "/");
  }
}

/** Renames `path` to `<name>.lazy-quarantine-<n>` in its own folder, and returns the new path. */
export function moveAside(path: string): string {
  return pinned(dirname(path), () => {
    const name = freeName(".", basename(path));
    renameSync(basename(path), name);
    return join(dirname(path), name);
  });
}

/** A socket or a pipe holds nothing, and would fail a copy. */
export function isCopyable(path: string): boolean {
  const stats = lstatSync(path);
  return stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
}

/** Moves `path` into a folder that no agent can write, under a quarantine name, and returns the new path. */
export function moveOut(path: string, into: string): string {
  mkdirSync(into, { recursive: true });
  const name = basename(path);
  const keepsName = isQuarantine(name) && !lstatSync(join(into, name), { throwIfNoEntry: false });
  const destination = join(into, keepsName ? name : freeName(into, name));
  pinned(dirname(path), () => {
    try {
      renameSync(name, destination);
    } catch (error) {
      if (errorCode(error) !== "EXDEV") throw error;
      cpSync(name, destination, { recursive: true, verbatimSymlinks: true, filter: isCopyable });
      rmSync(name, { recursive: true });
    }
  });
  return destination;
}
