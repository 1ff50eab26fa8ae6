import { Database } from "bun:sqlite";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { splice } from "../../src/link/peer.ts";
import { DOCKER_HOST } from "./engine.ts";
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

/** A line of shell that says where it is, and waits until `open` lets it pass. */
export const gate = (name: string) =>
  `touch .lazy-task-sandbox/at-${name}; until [ -e .lazy-task-sandbox/open-${name} ]; do sleep 0.02; done`;

export const reached = (p: TestProject, code: string, name: string) =>
  p.untilFile(code, `.lazy-task-sandbox/at-${name}`);

export const open = (p: TestProject, code: string, name: string) =>
  Bun.write(join(p.worktree(code), `.lazy-task-sandbox/open-${name}`), "");

/** Stands between lazy and the real engine, so that a test can take the engine away while its containers run on. */
export function engineRelay(path: string) {
  const sockets = new Set<Socket>();
  const start = () =>
    createServer({ allowHalfOpen: true }, (client) => {
      const engine = connect({ path: `${DOCKER_HOST}`.replace("unix://", ""), allowHalfOpen: true });
      sockets.add(client).add(engine);
      splice(client, engine);
    }).listen(path);
  let server = start();
  const away = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  const back = () => {
    server = start();
  };
  return { host: `unix://${path}`, away, back, [Symbol.dispose]: away };
}
