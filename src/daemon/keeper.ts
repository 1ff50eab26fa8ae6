import { existsSync } from "node:fs";
import type { Project } from "../config/project.ts";
import { takeLock } from "./lock.ts";
import type { Keepsake } from "./messages.ts";

/** How a daemon asks to be started again. */
export const RESTART_CODE = 75;

/** A daemon that fails by itself this often, each time soon after its start, is given up on. */
const MAX_QUICK_FAILURES = 3;
const QUICK_MS = 10_000;

/** The daemon's parent. It starts a dead daemon again, and holds exported keys for it in memory alone. */
export async function keepDaemon(project: Project): Promise<number> {
  if (!takeLock(project, "keeper")) return 0;
  let kept: Keepsake = { credentials: {}, executable: process.execPath };
  for (let failures = 0; failures < MAX_QUICK_FAILURES && existsSync(project.stateDir); ) {
    const began = performance.now();
    const daemon = Bun.spawn([kept.executable, "daemon", "serve"], {
      cwd: project.root,
      env: project.env,
      stdio: [Buffer.from(JSON.stringify(kept.credentials)), "inherit", "inherit"],
      serialization: "json",
      ipc: (message: Keepsake) => {
        kept = message;
      },
    });
    process.removeAllListeners("SIGTERM").on("SIGTERM", () => daemon.kill());
    const code = await daemon.exited;
    if (code === 0) return 0;
    const wasKilled = daemon.signalCode === "SIGKILL";
    failures = code === RESTART_CODE || wasKilled || performance.now() - began > QUICK_MS ? 0 : failures + 1;
  }
  return 1;
}
