import type { HarnessName, Profile } from "../config/schema.ts";
import type { HomeFile } from "../link/protocol.ts";
import type { AgentEvent, TranscriptEntry, Trouble } from "../store/events.ts";

/** Whose protocol and credential a harness uses. Cursor's is private, so it goes around the model proxy. */
export type Vendor = "anthropic" | "openai" | "cursor";

/** The kind of credential that the proxy will add. A CLI must behave as if it held that kind. */
export type CredentialKind = "api-key" | "bearer" | "oauth" | "chatgpt" | "none";

/** How an agent program gets into an image. */
export interface AgentInstall {
  /** The command that must end up on PATH. */
  binary: string;
  version: string;
  /** Runs as root in a Debian build stage that has npm and curl. What it leaves in /out is copied to /usr/local. */
  script: string;
}

export type { HomeFile };

export interface Launch {
  profile: Profile;
  /** The working directory. It is the same path on the host and in the sandbox. */
  worktree: string;
  /** The sandbox home, which holds the agent's settings and sessions. */
  home: string;
  /** The session to resume; null begins a new one. */
  session: string | null;
  /** Tells the agent where it is and which tools it has. */
  instructions: string;
  /** The loopback endpoint and its placeholder key. For Cursor, `key` is the real one. */
  model: { url: string; key: string; kind: CredentialKind };
  /** How to start the MCP server of the `lazy_*` tools. */
  tools: { command: string; args: string[]; env: Record<string, string>; names: string[] };
  /** What is left of the budget, for a program that tells its cost only at the end and must stop by itself. */
  budgetUsd?: number;
}

export interface Invocation {
  argv: string[];
  env: Record<string, string>;
  /** Written before the program starts. */
  files: HomeFile[];
  stdin?: string;
}

/** What a harness with sessions adds. One without gets exactly the turn's message, and cannot pair. */
export interface Conversation {
  /** Matches, relative to the sandbox home, a file that exists as long as the session can be resumed. `*` is any. */
  sessionGlob(session: string): string;
  /** The id of the session in such a file. */
  sessionOf(path: string): string;
  /** The terminal session of a pairing or the builder, with no first-run dialog. */
  interactive(launch: Launch, options: { autonomous: boolean }): Invocation;
  /** One request without tools, which leaves no session behind. Its output is read by `parse`. */
  ask?(launch: Launch, prompt: string): Invocation;
  /** Reads a session file. It is the agent's to write, so whatever does not fit the format is passed over. */
  transcript?(content: string): TranscriptEntry[];
}

/** All that lazy knows about one agent program. */
export interface Harness {
  name: HarnessName;
  vendor(profile: Profile): Vendor | null;
  install(profile: Profile): AgentInstall | null;
  /** Folders of the sandbox home that are linked into the container's own home, such as `.claude`. */
  homeFolders: string[];
  /** The user's global instructions, skills and commands, read from their real home. Never a credential. */
  userFiles(userHome: string): Promise<HomeFile[]>;
  /** A headless turn. */
  turn(launch: Launch, message: string): Invocation;
  /** Reads one line of stdout. It keeps no state, so that a restarted daemon can go on in the middle of a turn. */
  parse(line: string): AgentEvent[];
  /** Why a turn ended with no verdict, where the program says so only on stderr. */
  diagnose?(stderr: string): Trouble | undefined;
  conversation?: Conversation;
}
