import { Database } from "bun:sqlite";
import { join } from "node:path";
import { type TestProject, until } from "./project.ts";

/** The running daemon's process id. It starts none. */
export function daemonPid(p: TestProject) {
  return until("a daemon", async () => (await p.json("daemon", "status")).pid as number);
}

/** Kills the daemon with SIGKILL, and resolves once its parent has started the next. */
export async function killDaemon(p: TestProject) {
  const pid = await daemonPid(p);
  process.kill(pid, "SIGKILL");
  await until("the next daemon", async () => (await daemonPid(p)) !== pid);
}

/** Rows of the store, read without starting a daemon. */
export function rows(p: TestProject, sql: string) {
  using db = new Database(join(p.project.stateDir, "store.db"), { readonly: true });
  db.run("PRAGMA busy_timeout = 10000");
  return db.query(sql).all() as Record<string, never>[];
}

export function untilStatus(p: TestProject, code: string, status: string) {
  return until(`${code} to be ${status}`, () =>
    rows(p, `SELECT * FROM tasks WHERE code = '${code}' AND status = '${status}'`).at(0),
  );
}
