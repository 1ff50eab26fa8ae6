import { Database } from "bun:sqlite";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../common/errors.ts";
import type { Project } from "../config/project.ts";

/** Long enough for a holder that is on its way out. */
const PATIENCE_MS = 1000;

/** Referenced for as long as the process lives, since a collected database would let go. */
const held: Database[] = [];

/** Takes a lock that the kernel gives back when this process ends, however it ends. False if another holds it. */
export function takeLock(project: Project, name: string): boolean {
  mkdirSync(project.stateDir, { recursive: true, mode: 0o700 });
  const db = new Database(join(project.stateDir, `${name}.lock`));
  try {
    db.run(`PRAGMA busy_timeout = ${PATIENCE_MS}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`);
    held.push(db);
    return true;
  } catch (error) {
    if (errorCode(error) === "SQLITE_BUSY") return false;
    throw error;
  }
}
