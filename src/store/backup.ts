import { Database } from "bun:sqlite";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { errorData, failed, LazyError } from "../common/errors.ts";
import { unlessMissing } from "../common/files.ts";
import { keepFirst } from "../common/text.ts";
import type { Project } from "../config/project.ts";
import { readStore, storePath } from "./store.ts";

const KEPT_BACKUPS = 3;

const backupDir = (project: Project): string => join(project.stateDir, "backups");

/** Newest first. */
function backups(project: Project): string[] {
  const names = unlessMissing(() => readdirSync(backupDir(project))) ?? [];
  return names
    .filter((name) => name.endsWith(".db"))
    .sort()
    .reverse()
    .map((name) => join(backupDir(project), name));
}

function damage(project: Project): string[] {
  try {
    using db = readStore(project).db;
    return (db.query("PRAGMA integrity_check").values().flat() as string[]).filter((line) => line !== "ok");
  } catch (error) {
    if (error instanceof LazyError) throw error;
    return [errorData(error).message];
  }
}

/** Throws unless the store can be read whole. An older one is migrated in memory for this, which rehearses that too. */
export function assertIntact(project: Project): void {
  const details = keepFirst(damage(project), 5);
  if (details.length === 0) return;
  const [backup] = backups(project);
  const next = backup ? `copy ${backup} in its place` : "lazy will start an empty one";
  throw failed(`the store ${storePath(project)} is damaged`, {
    details,
    hint: `Run \`lazy daemon stop\`, move store.db* aside, and ${next}. Tasks' branches and worktrees are not affected.`,
  });
}

/** Copies the store as it is, while a daemon may go on writing. Returns the copy's path, if there is a store. */
export function backUpStore(project: Project): string | undefined {
  if (!existsSync(storePath(project))) return undefined;
  const path = join(backupDir(project), `store-${new Date().toISOString().replaceAll(":", "")}.db`);
  mkdirSync(backupDir(project), { recursive: true, mode: 0o700 });
  using db = new Database(storePath(project), { readonly: true });
  try {
    db.run("PRAGMA busy_timeout = 5000");
    db.run("VACUUM INTO ?", [`${path}.part`]);
    renameSync(`${path}.part`, path);
  } finally {
    rmSync(`${path}.part`, { force: true });
  }
  for (const old of backups(project).slice(KEPT_BACKUPS)) rmSync(old);
  return path;
}
