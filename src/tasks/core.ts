import type { Bell, KeyedQueue } from "../common/async.ts";
import type { Project } from "../config/project.ts";
import type { Settings } from "../config/schema.ts";
import type { Git } from "../git/git.ts";
import type { Service } from "../link/peer.ts";
import type { HostApi } from "../link/protocol.ts";
import type { Tokens } from "../proxy/meter.ts";
import type { Runner } from "../runner/runner.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import type { Keyring, Route } from "../secrets/keyring.ts";
import type { Usage } from "../store/events.ts";
import type { Store } from "../store/store.ts";
import type { Task } from "../store/tasks.ts";

/** Enough to answer a question. Any process can make one. */
export interface Reader {
  project: Project;
  store: Store;
  /** Git in the project root. */
  git: Git;
}

/** A turn that this daemon is running. */
export interface ActiveTurn {
  aborter: AbortController;
  /** Resolves once the turn's end is stored. */
  done: Promise<void>;
  /** For each tool call that waits for other tasks, whether they are done. Till then it holds no slot, nor is silent. */
  waits: Set<() => boolean>;
  /** What the turn has used so far, by the proxy's count and by the agent's own. */
  metered: Tokens;
  reported?: Usage | null;
  /** When a subscription's usage limit, met during this turn, resets. */
  limitResetsAt?: number;
}

/** The daemon's own state. None of it is needed after a crash: the store has the rest. */
export interface Core extends Reader {
  keyring: Keyring;
  runners: Record<Settings["runner"]["type"], Runner>;
  /** By task id. */
  sandboxes: Map<string, Sandbox>;
  turns: Map<string, ActiveTurn>;
  routes: Map<string, Route>;
  /** Tasks in the middle of an operation, which the scheduler leaves alone. */
  busy: Set<string>;
  /** Servers, such as the dashboard, for whose sake a daemon with no tasks stays up. */
  keepAlive: Set<unknown>;
  /** Taken in this order: a task's operations, a target's landings, a task's sandbox, a task's branch. */
  locks: Record<"task" | "target" | "sandbox" | "branch", KeyedQueue>;
  /** Rings at each change in the store, and at the end of each operation. */
  bell: Bell;
  /** Starts the turns that can start. */
  schedule(): void;
  /** What a task's sandbox may ask of the daemon. */
  serviceFor(task: string): Service<HostApi>;
  /** Names a tool for each operation that a task of this kind may call. */
  toolNames(kind: Task["kind"]): string[];
  dashboardLink(): Promise<string>;
  log(line: string): void;
}

/** Runs an operation on a task, after those before it, with the task as it is by then. */
export async function withTask<T>(core: Core, id: string, work: (task: Task) => Promise<T> | T): Promise<T> {
  return core.locks.task.run(id, async () => {
    const changes = core.store.changes();
    core.busy.add(id);
    try {
      return await work(core.store.tasks.get(id));
    } finally {
      core.busy.delete(id);
      // The tick comes here for every task, and mostly finds nothing to do.
      if (core.store.changes() !== changes || core.store.tasks.get(id).status === "queued") {
        core.schedule();
        core.bell.ring();
      }
    }
  });
}

/** Whether an agent or a person is at work in the task. */
export function isHeld(core: Core, task: Task): boolean {
  return task.status === "working" || task.status === "pairing" || (core.sandboxes.get(task.id)?.sessions ?? 0) > 0;
}
