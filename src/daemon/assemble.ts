import { fstatSync, ftruncateSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { Bell, KeyedQueue } from "../common/async.ts";
import { errorText } from "../common/errors.ts";
import { printable } from "../common/text.ts";
import type { Project } from "../config/project.ts";
import { Git } from "../git/git.ts";
import { toolNames } from "../operations/tools.ts";
import { DockerRunner } from "../runner/docker.ts";
import { HostProcessRunner } from "../runner/host-process.ts";
import { Keyring } from "../secrets/keyring.ts";
import { openStore } from "../store/store.ts";
import type { Core } from "../tasks/core.ts";
import { startDueTurns } from "../tasks/scheduler.ts";
import { hostService, roleOf } from "./host-service.ts";
import { daemonLog } from "./messages.ts";

const MAX_LOG_BYTES = 4 << 20;
const STDERR = 2;

/** The daemon's stderr is its log file. A full one is copied aside and emptied, so two files are all there is. */
function log(project: Project, line: string): void {
  try {
    if (fstatSync(STDERR).size > MAX_LOG_BYTES) {
      writeFileSync(`${daemonLog(project)}.1`, readFileSync(daemonLog(project)));
      ftruncateSync(STDERR);
    }
    writeSync(STDERR, `${new Date().toISOString()} ${printable(line)}\n`);
  } catch {
    // A full disk is reported to whoever asks for something.
  }
}

/** The dashboard is a front end, so the command that starts the daemon hands it in. */
export type DashboardLink = (core: Core) => Promise<string>;

/** Puts the daemon's parts together. */
export function assembleCore(project: Project, dashboardLink: DashboardLink): Core {
  const git = new Git({ cwd: project.root, env: project.env });
  let alarm: Timer | undefined;
  const core: Core = {
    project,
    git,
    store: openStore(project),
    keyring: new Keyring(project),
    runners: { docker: new DockerRunner(project, git), "host-process": new HostProcessRunner(project, git) },
    sandboxes: new Map(),
    turns: new Map(),
    routes: new Map(),
    busy: new Set(),
    keepAlive: new Set(),
    locks: { task: new KeyedQueue(), target: new KeyedQueue(), sandbox: new KeyedQueue(), branch: new KeyedQueue() },
    bell: new Bell(),
    schedule() {
      clearTimeout(alarm);
      try {
        const next = startDueTurns(core);
        if (next !== undefined) alarm = setTimeout(core.schedule, Math.max(0, Math.min(next - Date.now(), 60_000)));
      } catch (error) {
        core.log(`scheduling: ${errorText(error)}`);
      }
    },
    serviceFor: (id) => hostService(core, id),
    toolNames: (kind) => toolNames(roleOf(kind)),
    dashboardLink: () => dashboardLink(core),
    log: (line) => log(project, line),
  };
  core.store.subscribe(() => core.bell.ring());
  return core;
}
