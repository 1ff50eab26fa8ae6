import { readdirSync, readFileSync } from "node:fs";
import type { Project } from "../config/project.ts";
import { takeLock, type Whereabouts } from "./lock.ts";
import type { Keepsake } from "./messages.ts";

/** How a daemon asks to be started again. */
export const RESTART_CODE = 75;

/** A daemon that fails by itself this often, each time soon after its start, is given up on. */
const MAX_QUICK_FAILURES = 3;
const QUICK_MS = 10_000;

const STRAGGLER_MS = 10_000;

function isGroupAlive(leader: number): boolean {
  try {
    process.kill(-leader, 0);
  } catch {
    return false;
  }
  if (process.platform !== "linux") return true;
  // A zombie takes signals too, and where lazy itself runs in a container, nothing may ever reap it.
  const livingMember = new RegExp(`\\) [^Z] \\d+ ${leader} `);
  return readdirSync("/proc").some((name) => {
    try {
      return /^\d+$/.test(name) && livingMember.test(readFileSync(`/proc/${name}/stat`, "utf8"));
    } catch {
      return false;
    }
  });
}

/** A dead daemon's git commands go on. They end soon, and the next daemon must not repeat a step beside them. */
async function untilGroupEnds(leader: number): Promise<void> {
  const deadline = performance.now() + STRAGGLER_MS;
  while (isGroupAlive(leader) && performance.now() < deadline) await Bun.sleep(10);
}

/** The daemon's parent. It starts a dead daemon again, and holds exported keys for it in memory alone. */
export async function keepDaemon(project: Project): Promise<number> {
  const whereabouts = takeLock(project, "keeper");
  if (!whereabouts) return 0;
  const code = await keepAlive(project, whereabouts);
  if (whereabouts() === "deleted") await (await import("./orphans.ts")).removeContainersOfDeleted(project);
  return code;
}

async function keepAlive(project: Project, whereabouts: Whereabouts): Promise<number> {
  let kept: Keepsake = { credentials: {}, executable: process.execPath, env: project.env };
  for (let failures = 0; failures < MAX_QUICK_FAILURES && whereabouts() === "here"; ) {
    const began = performance.now();
    const daemon = Bun.spawn([kept.executable, "daemon", "serve"], {
      cwd: project.root,
      env: kept.env,
      detached: true,
      stdio: [Buffer.from(JSON.stringify(kept.credentials)), "inherit", "inherit"],
      serialization: "json",
      ipc: (message: Keepsake) => {
        kept = message;
      },
    });
    process.removeAllListeners("SIGTERM").on("SIGTERM", () => daemon.kill());
    const code = await daemon.exited;
    if (code === 0) return 0;
    await untilGroupEnds(daemon.pid);
    const wasKilled = daemon.signalCode === "SIGKILL";
    failures = code === RESTART_CODE || wasKilled || performance.now() - began > QUICK_MS ? 0 : failures + 1;
  }
  return 1;
}
