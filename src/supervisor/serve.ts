import { existsSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { Duplex } from "node:stream";
import type { Env } from "../common/env.ts";
import { errorText } from "../common/errors.ts";
import { serve } from "../link/peer.ts";
import type { SandboxSetup } from "../link/protocol.ts";
import { createService } from "./service.ts";
import { becomeUser } from "./user.ts";

const ORPHAN_CHECK_MS = 5000;

/** Supervises a sandbox. The first link is stdin and stdout; a daemon that comes back uses the socket. */
export function superviseSandbox(setup: SandboxSetup, env: Env): void {
  // A turn must outlive whatever goes wrong on one connection.
  const report = (error: unknown): void => console.error(errorText(error));
  process.on("uncaughtException", report).on("unhandledRejection", report);
  process.stderr.on("error", () => {});
  if (setup.container) becomeUser(setup.container);
  const { service, processes } = createService(setup, env);
  serve(Duplex.from({ readable: process.stdin, writable: process.stdout } as never), service);
  rmSync(setup.socket, { force: true });
  createServer((socket) => serve(socket, service)).listen(setup.socket);
  if (setup.container) return;
  // On the host there is no container to remove, so it ends by itself once its task is gone.
  setInterval(() => {
    processes.forgetEnded();
    if (existsSync(setup.adminDir)) return;
    processes.killAll();
    process.exit(0);
  }, ORPHAN_CHECK_MS);
  process.on("exit", () => rmSync(setup.socket, { force: true }));
}

/** Joins stdin and stdout to the supervisor's socket, for a daemon that comes back through `docker exec`. */
export function bridge(socketPath: string): void {
  const socket = connect(socketPath);
  process.stdin.pipe(socket).pipe(process.stdout);
  socket.on("error", () => process.exit(1)).on("close", () => process.exit(0));
}
