import type { Duplex } from "node:stream";
import type { AgentInstall } from "../agents/harness.ts";
import type { Settings } from "../config/schema.ts";
import type { Task } from "../store/tasks.ts";

/** The bytes of a link. */
export interface Transport {
  stream: Duplex;
  /** What lazy-agent said, should it fail to start. */
  stderr(): string;
}

export interface PlanRequest {
  task: Task;
  settings: Settings;
  install: AgentInstall | null;
  progress(line: string): void;
  signal?: AbortSignal;
}

export interface Started {
  transport: Transport;
  /** False if it has kept what was installed in it. */
  isNew: boolean;
}

export interface SandboxPlan {
  /** A sandbox that was made with another fingerprint is out of date. */
  fingerprint: string;
  container: string | null;
  /** Starts the sandbox, or wakes a stopped one. The worktree's files are there only once `checkout` resolves. */
  start(task: Task, checkout: Promise<void>): Promise<Started>;
}

/** A place for lazy-agent to run. Nothing above this asks which one it has. */
export interface Runner {
  /** Throws, with the fix, if nothing can be started now. Returns the name of an image that a start would build first. */
  check(request: Pick<PlanRequest, "settings" | "install">): Promise<string | undefined>;
  plan(request: PlanRequest): Promise<SandboxPlan>;
  /** Undefined if the sandbox is not running. An engine that does not answer throws `no-engine`: that is not "dead". */
  reconnect(task: Task): Promise<Transport | undefined>;
  /** Ends its processes, keeping what was installed in it. */
  stop(task: Task): Promise<void>;
  remove(task: Task): Promise<void>;
}
