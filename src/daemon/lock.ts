import { Database } from "bun:sqlite";
import { fstatSync, mkdirSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../common/errors.ts";
import { unlessMissing } from "../common/files.ts";
import type { Project } from "../config/project.ts";

/** Long enough for a holder that is on its way out. */
const PATIENCE_MS = 1000;

/** Referenced for as long as the process lives, since a collected database would let go. */
const held: Database[] = [];

/** What has become of the folder that a lock was taken in. Another of the same name may have taken its place. */
export type Whereabouts = () => "here" | "moved" | "deleted";

function watch(path: string): Whereabouts {
  // It is never closed: closing any descriptor of a file gives up the process's lock on it.
  const descriptor = openSync(path, "r");
  return () => {
    const { nlink, ino } = fstatSync(descriptor);
    if (nlink === 0) return "deleted";
    return unlessMissing(() => statSync(path))?.ino === ino ? "here" : "moved";
  };
}

/** Takes a lock that the kernel gives back when this process ends, however it ends. Undefined if another holds it. */
export function takeLock(project: Project, name: string): Whereabouts | undefined {
  mkdirSync(project.stateDir, { recursive: true, mode: 0o700 });
  const path = join(project.stateDir, `${name}.lock`);
  const db = new Database(path);
  try {
    db.run(`PRAGMA busy_timeout = ${PATIENCE_MS}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`);
    held.push(db);
    return watch(path);
  } catch (error) {
    if (errorCode(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
}
