import type { Env } from "../common/env.ts";
import { errorCode, failed, type LazyError } from "../common/errors.ts";
import { feedAll } from "../common/pipe.ts";
import { keepFirst } from "../common/text.ts";

/** A full object name, in either hash format. */
export type ObjectId = string;

export const OBJECT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

const FORCED_SETTINGS: Record<string, string> = {
  // Hooks and a file monitor are programs, and may be files that a task wrote.
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  // Recursion would run git under a submodule's own settings.
  "submodule.recurse": "false",
  // Housekeeping is the user's, and would make lazy wait.
  "gc.auto": "0",
  "maintenance.auto": "false",
  // What lazy has acknowledged must outlive a power cut.
  "core.fsync": "committed,reference",
  // An index is copied between git directories, so it must be one file.
  "core.splitIndex": "false",
  // Output is parsed or shown as it is.
  "core.quotePath": "false",
  "color.ui": "false",
  "log.showSignature": "false",
};

const FORCED_ENV: Record<string, string> = {
  // Nobody is there to answer.
  GIT_TERMINAL_PROMPT: "0",
  GIT_EDITOR: "true",
  // A read must not take the index lock from under the user.
  GIT_OPTIONAL_LOCKS: "0",
  // A file's name is never a pattern.
  GIT_LITERAL_PATHSPECS: "1",
  LC_ALL: "C",
};

/** Set when lazy is called from a hook or an alias; they would send git to another repository. */
const LOCATION_VARIABLES = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/;

export interface GitPlace {
  cwd: string;
  env: Env;
  /** Names the repository outright, with `cwd` as its work tree, so that git searches for none. */
  gitDir?: string;
  /** Further forced settings. */
  settings?: Record<string, string>;
  /** Called before every command; throws to refuse it. */
  guard?: () => void;
}

export interface GitOptions {
  stdin?: string | Uint8Array;
  env?: Env;
  /** Exit codes besides 0 that are answers rather than failures. */
  allow?: number[];
  signal?: AbortSignal;
}

export interface GitResult {
  code: number;
  stdout: Buffer;
  stderr: string;
}

export function gitFailure(args: string[], stderr: string): LazyError {
  return failed(`git ${args[0]} failed`, { code: "git", details: keepFirst(stderr.trim().split("\n")) });
}

/** The only place that starts git. */
export class Git {
  constructor(readonly place: GitPlace) {}

  /** Starts git with all three streams piped. */
  spawn(args: string[], options: GitOptions = {}): Bun.Subprocess<"pipe", "pipe", "pipe"> {
    const { cwd, env, gitDir, settings, guard } = this.place;
    guard?.();
    const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION_VARIABLES.test(name)));
    const forced = Object.entries({ ...FORCED_SETTINGS, ...settings }).flatMap(([key, value]) => [
      "-c",
      `${key}=${value}`,
    ]);
    const location = gitDir ? [`--git-dir=${gitDir}`, `--work-tree=${cwd}`] : [];
    try {
      return Bun.spawn(["git", ...location, ...forced, ...args], {
        cwd,
        env: { ...inherited, ...FORCED_ENV, ...options.env },
        stdio: ["pipe", "pipe", "pipe"],
        signal: options.signal,
      });
    } catch (error) {
      if (errorCode(error) !== "ENOENT" || Bun.which("git", { PATH: env.PATH })) throw error;
      throw failed("git is not installed", { code: "no-git", hint: "Install git 2.38 or later." });
    }
  }

  /** Runs git to its end. Any exit code that is not allowed throws. */
  async result(args: string[], options: GitOptions = {}): Promise<GitResult> {
    const child = this.spawn(args, options);
    void feedAll(child.stdin, options.stdin);
    const [stdout, stderr, code] = await Promise.all([
      new Response(child.stdout).arrayBuffer(),
      new Response(child.stderr).text(),
      child.exited,
    ]);
    options.signal?.throwIfAborted();
    if (code !== 0 && !options.allow?.includes(code)) throw gitFailure(args, stderr || `exit code ${code}`);
    return { code, stdout: Buffer.from(stdout), stderr };
  }

  /** The output, without its final newline. */
  async run(args: string[], options?: GitOptions): Promise<string> {
    return (await this.result(args, options)).stdout.toString().replace(/\n$/, "");
  }

  /** The fields of output that `-z` separates. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.result(args, options)).stdout.toString().split("\0").slice(0, -1);
  }

  /** For commands that answer yes with 0 and no with 1. */
  async test(args: string[]): Promise<boolean> {
    return (await this.result(args, { allow: [1] })).code === 0;
  }
}
