import type { ObjectId } from "../git/git.ts";
import type { SubmoduleSeed } from "../git/submodules.ts";

/** Raised with any change below. A daemon follows a turn through any lazy-agent of the same number. */
export const LINK_VERSION = 1;

/** What lazy-agent is started with. It holds no secret: anybody who can inspect the container reads it. */
export interface SandboxSetup {
  worktree: string;
  /** The worktree's own git directory. In a container, this path leads to the private one. */
  adminDir: string;
  branch: string;
  /** Where lazy-agent listens for a daemon that comes back. */
  socket: string;
  /** Set in a container: the ids that `user` takes. */
  container?: { uid: number; gid: number };
}

export interface Program {
  argv: string[];
  env: Record<string, string>;
  stdin?: string;
}

export interface Exit {
  /** Null when a signal ended it. */
  code: number | null;
  signal: string | null;
}

/** Whole lines of a program's output, except at its end. */
export interface Output {
  seq: number;
  stream: "stdout" | "stderr";
  text: string;
}

/** A file of the sandbox home, by its path there. `merge` is merged deeply into the JSON object in the file. */
export type HomeFile = { path: string } & (
  | { text: string }
  | { base64: string; executable?: boolean }
  | { merge: Record<string, unknown> }
);

export interface GitState {
  /** The task's branch; null if it was deleted. */
  tip: ObjectId | null;
  /** The private git directory's copy of the target's branch. */
  target?: ObjectId;
  /** Set when HEAD is off the branch. */
  stray: { head: string; leftBehind: string[] } | null;
  /** Set while a merge is half done: the files that are still in conflict. */
  unmerged: string[] | null;
  /** Stashes, side branches and a detached HEAD, which exist only in the private git directory. */
  extras: { name: string; commit: ObjectId }[];
}

/** A repository of the task's: its folder in the worktree, and its git directory in the worktree's. Both "" for the top. */
export interface RepositoryAt {
  path: string;
  place: string;
}

export interface SubmoduleRequest extends RepositoryAt {
  parent: RepositoryAt;
  /** The commit that the task's branch last named for it. */
  linked: ObjectId;
  /** What to make its repository from, should the sandbox have none. */
  seed: SubmoduleSeed | null;
  /** A move of HEAD on the host, whose files are in the worktree already. */
  follow: { from: ObjectId; to: ObjectId } | null;
  /** First commits whatever is uncommitted in it, under this message. */
  commit?: string;
}

export interface SubmoduleState {
  /** Null if it is not checked out. */
  head: ObjectId | null;
  /** Its branches and stashes. */
  extras: ObjectId[];
}

export interface TerminalSize {
  cols: number;
  rows: number;
}

/** To a session's program. Bytes are in base64. */
export type SessionInput = { type: "input"; data: string } | { type: "eof" } | ({ type: "resize" } & TerminalSize);

export type SessionOutput = { type: "stdout" | "stderr"; data: string } | ({ type: "exit" } & Exit);

/** The first message on a session's stream. Without `terminal` the program gets pipes. */
export interface SessionStart extends Program {
  terminal: TerminalSize | null;
  /** A file in the sandbox home that holds the program's process id while it runs. */
  pidfile?: string;
}

export interface ToolInfo {
  name: string;
  description: string;
  inputSchema: { type: "object" };
  annotations: { readOnlyHint: boolean };
}

export interface ToolReply {
  text: string;
  isError: boolean;
}

type Call<Params, Result = null> = { params: Params; result: Result };

/** What the daemon asks of lazy-agent. Every answer comes from inside the sandbox, so it is checked before use. */
export type AgentApi = {
  calls: {
    /** `url` and `token` open the loopback endpoint for the model and the tools. */
    hello: Call<null, { link: number; url: string; token: string; executable: string }>;
    /** Makes ready for a program: links home folders, writes files, and sets the environment of all that follows. */
    prepare: Call<{ folders: string[]; files: HomeFile[]; env: Record<string, string>; webProxy: boolean }>;
    /** Starts a turn's program, once for each id, with its output spooled. */
    start: Call<{ id: number } & Program>;
    /** Output after `after`, which is thereby acknowledged. Waits up to `waitMs` for some. */
    read: Call<{ id: number; after: number; waitMs: number }, { output: Output[]; exit: Exit | null }>;
    stop: Call<{ id: number }>;
    /** Runs a program to its end, or to the end of the call. `output` is the tail of both streams. */
    run: Call<Program & { timeoutMs: number }, Exit & { output: string; timedOut: boolean }>;
    /** Signals the session whose id is in a pidfile. False if there was none. */
    signalSession: Call<{ pidfile: string }, boolean>;
    listHome: Call<{ glob: string }, { path: string; size: number; modifiedAt: number }[]>;
    readHome: Call<{ path: string }, string>;
    /** Whether anything besides lazy-agent runs. */
    isBusy: Call<null, boolean>;
    endProcesses: Call<null>;
    shutdown: Call<null>;
    /** Throws `mount-lost` if a pointer file has become writable. */
    checkMounts: Call<null>;
    /**
     * With `commit`, first commits whatever is uncommitted, under that message. `repair` allows pointing HEAD back, and
     * `reclaim` hands what was made with sudo back to the user.
     */
    gitState: Call<{ target: string; commit?: string; repair: boolean; reclaim: boolean }, GitState>;
    /** Moves the branch and the index to a commit whose files are in the worktree already, and updates the target's ref. */
    gitFollow: Call<{ from: ObjectId | null; to: ObjectId; target: { name: string; tip: ObjectId } | null }>;
    submoduleState: Call<SubmoduleRequest, SubmoduleState>;
    /** Begins a merge that will conflict. */
    gitMerge: Call<{ commit: ObjectId; message: string }>;
  };
  streams: {
    /** Carries the connection in the other direction. */
    reverse: { params: null; head: null };
    /** A pack of the revisions that the request's body lists, from a submodule if one is named. */
    pack: { params: RepositoryAt | null; head: null };
    /** A SessionStart and SessionInputs one way, SessionOutputs the other. Closing it ends the program. */
    session: { params: null; head: null };
    /** A TCP connection to a port on the sandbox's loopback. */
    port: { params: { port: number }; head: null };
  };
};

/** What lazy-agent asks of the daemon. The link itself says which task is asking. */
export type HostApi = {
  calls: {
    listTools: Call<null, ToolInfo[]>;
    /** `id` stays the same when a call is sent again, so that it takes effect once. */
    callTool: Call<{ id: string; name: string; input: unknown }, ToolReply>;
  };
  streams: {
    model: {
      params: { method: string; path: string; headers: Record<string, string> };
      head: { status: number; headers: Record<string, string> };
    };
    /** A TCP connection to a host on the allowlist. */
    dial: { params: { host: string; port: number }; head: null };
  };
};
