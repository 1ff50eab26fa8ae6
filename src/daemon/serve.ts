import { existsSync, rmSync } from "node:fs";
import { createServer, type Server } from "node:net";
import { errorText } from "../common/errors.ts";
import { BUILD, VERSION } from "../common/version.ts";
import type { Project } from "../config/project.ts";
import { engineChoice } from "../docker/discovery.ts";
import type { Core } from "../tasks/core.ts";
import { WAITS_FOR_KEY } from "../tasks/patience.ts";
import { assembleCore, type DashboardLink } from "./assemble.ts";
import { type Control, serveClient } from "./connection.ts";
import { RESTART_CODE } from "./keeper.ts";
import { takeLock } from "./lock.ts";
import { type DaemonStatus, daemonSocket, type Keepsake, type Successor } from "./messages.ts";
import { Reconciler } from "./reconcile.ts";

const TICK_MS = 4000;

/** With no open task and no client for this long, the daemon ends. The next command starts one. */
const UNUSED_MS = 60 * 60_000;

const TIDY_MS = 10_000;

/** A script's last lines are often `accept` and `daemon stop`, and no daemon may come afterwards to remove the container. */
async function untilTidy({ store, busy }: Core): Promise<void> {
  const deadline = performance.now() + TIDY_MS;
  const isCleaning = (): boolean =>
    store.tasks.where("intent IS NOT NULL").some(({ id, intent }) => intent?.type === "clean" && busy.has(id));
  while (isCleaning() && performance.now() < deadline) await Bun.sleep(10);
}

/** Runs the project's daemon, unless there is one. Ending it at any moment is safe, so stopping is just an exit. */
export function serveDaemon(project: Project, credentials: Record<string, string>, dashboardLink: DashboardLink): void {
  const whereabouts = takeLock(project, "daemon") ?? process.exit(0);
  const core = assembleCore(project, dashboardLink);
  const socket = daemonSocket(project);
  const clients = { open: 0, lastAt: Date.now() };

  const exit = (code: number): never => {
    rmSync(socket, { force: true });
    return process.exit(code);
  };
  const tellKeeper = ({ executable, env }: Successor, then?: () => void): void => {
    const keepsake: Keepsake = { credentials: core.keyring.exported(), executable, env };
    if (process.connected) process.send?.(keepsake, undefined, undefined, then);
    else then?.();
  };
  const control: Control = {
    isDisplaced: () => whereabouts() !== "here",
    remember(given) {
      if (!core.keyring.remember(given)) return;
      tellKeeper({ executable: process.execPath, env: project.env });
      // A task that waits for a key need not wait for its next try.
      for (const { id, reason } of core.store.tasks.inStatus("queued")) {
        if (reason?.startsWith(WAITS_FOR_KEY)) core.store.tasks.update(id, { retryAt: null });
      }
      core.schedule();
      core.bell.ring();
    },
    answer(request) {
      const sessions = [...core.sandboxes.values()].reduce((sum, sandbox) => sum + sandbox.sessions, 0);
      const value: DaemonStatus = {
        pid: process.pid,
        version: VERSION,
        build: BUILD,
        engine: engineChoice(project.env),
        sessions,
      };
      if (request.type === "stop") return { value, afterwards: () => void untilTidy(core).finally(() => exit(0)) };
      if (request.type !== "restart") return { value };
      return { value, afterwards: () => tellKeeper(request, () => exit(RESTART_CODE)) };
    },
  };
  const listen = (): Server => {
    rmSync(socket, { force: true });
    return createServer((client) => {
      clients.open++;
      client.on("close", () => Object.assign(clients, { open: clients.open - 1, lastAt: Date.now() }));
      void serveClient(core, control, client);
    }).listen(socket);
  };

  const report = (error: unknown): void => core.log(error instanceof Error ? `${error.stack}` : errorText(error));
  process
    .on("uncaughtException", report)
    .on("unhandledRejection", report)
    .on("SIGTERM", () => exit(0));
  core.keyring.remember(credentials);
  core.log(`lazy ${VERSION} (${BUILD}) started as process ${process.pid}`);
  listen();
  const reconciler = new Reconciler(core);
  reconciler.recover();
  setInterval(() => {
    if (whereabouts() !== "here") process.exit(0);
    // Something that tidies /tmp may have taken it.
    if (!existsSync(socket)) listen();
    const isUnused = clients.open === 0 && Date.now() - clients.lastAt > UNUSED_MS && core.keepAlive.size === 0;
    if (
      isUnused &&
      core.store.tasks.where("runner IS NOT NULL OR intent IS NOT NULL OR status = 'queued' LIMIT 1").length === 0
    )
      exit(0);
    reconciler.tick();
  }, TICK_MS);
}
