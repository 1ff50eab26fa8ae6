import { join } from "node:path";
import type { Env } from "../common/env.ts";
import type { ErrorData } from "../common/errors.ts";
import { sha256 } from "../common/text.ts";
import type { Project } from "../config/project.ts";
import type { NewCommit } from "../git/refs.ts";
import type { SessionInput, SessionOutput } from "../link/protocol.ts";
import { socketPath } from "../runner/places.ts";

/** One connection carries one request. `status`, `stop` and `restart` work between any two builds. */
export type Request = { credentials: Record<string, string> } & (
  | { type: "operation"; build: string; name: string; input: unknown }
  /** For `lazy mcp`, whose client is the builder. Without a name it lists the tools. */
  | { type: "tool"; build: string; name?: string; input?: unknown }
  | { type: "status" }
  | { type: "stop" }
  /** Ends the daemon, and has its keeper start another in its place. */
  | ({ type: "restart" } & Successor)
);

export type ClientMessage = Request | SessionInput | { type: "signed"; commit: string };

export type DaemonMessage =
  | { type: "result"; value: unknown }
  | { type: "error"; error: ErrorData }
  | { type: "progress"; line: string }
  | { type: "item"; item: unknown }
  | { type: "sign"; commit: NewCommit }
  /** A session's program has started, so input may follow; or it has ended, so the terminal is lazy's again. */
  | { type: "started" | "ended" }
  | SessionOutput;

export interface DaemonStatus {
  pid: number;
  version: string;
  build: string;
  /** Its `engineChoice`. */
  engine: string;
  /** People in a task's shell or pairing, whom a restart would hang up on. */
  sessions: number;
}

/** How the next daemon is started. */
export interface Successor {
  executable: string;
  env: Env;
}

/** Between the daemon and its keeper. */
export interface Keepsake extends Successor {
  credentials: Record<string, string>;
}

export const daemonSocket = (project: Project): string => socketPath(sha256(project.gitDir).slice(0, 20));

export const daemonLog = (project: Project): string => join(project.stateDir, "daemon.log");
