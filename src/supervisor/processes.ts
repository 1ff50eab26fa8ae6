import { readdirSync, readFileSync } from "node:fs";
import { failed } from "../common/errors.ts";
import { feedAll } from "../common/pipe.ts";
import type { Exit, Program } from "../link/protocol.ts";

/** Between SIGTERM and SIGKILL. */
const STOP_GRACE_MS = 3000;

/** How long a program's children may hold its output open after it has exited. */
const OUTPUT_GRACE_MS = 1000;

export type PipedChild = Bun.Subprocess<"pipe", "pipe", "pipe">;

export function exitOf({ exitCode, signalCode }: Bun.Subprocess): Exit {
  return signalCode ? { code: null, signal: String(signalCode) } : { code: exitCode, signal: null };
}

function signalGroup(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

/** Every process in the container but lazy-agent's own and zombies. */
export function containerProcesses(): { pid: number; argv: string[] }[] {
  return readdirSync("/proc").flatMap((name) => {
    const pid = Number(name);
    if (!(pid > 1) || pid === process.pid) return [];
    try {
      const argv = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      return !argv[0] || (argv[0] === process.execPath && argv[1] === "bridge") ? [] : [{ pid, argv }];
    } catch {
      return [];
    }
  });
}

/** Starts programs, each in a process group of its own, and ends them by group. */
export class Processes {
  /** What `prepare` adds to each program's environment. */
  extraEnv: Record<string, string> = {};
  private readonly groups = new Set<number>();

  constructor(
    private readonly cwd: string,
    private readonly env: Record<string, string | undefined>,
  ) {}

  spawn({ argv, env }: Program, terminal?: Bun.TerminalOptions): PipedChild {
    const full = { ...this.env, ...this.extraEnv, ...env };
    if (!Bun.which(argv[0] ?? "", { PATH: full.PATH, cwd: this.cwd })) {
      throw failed(`${argv[0]} is not installed in the task's sandbox`, {
        code: "no-program",
        hint: "Add it to the project's Dockerfile or, on the host-process runner, to your PATH.",
      });
    }
    // A terminal makes its program a group's leader by itself.
    const io = terminal
      ? { terminal }
      : { detached: true, stdio: ["pipe", "pipe", "pipe"] as ["pipe", "pipe", "pipe"] };
    const child = Bun.spawn(argv, { cwd: this.cwd, env: full, ...io });
    this.forgetEnded();
    this.groups.add(child.pid);
    return child as PipedChild;
  }

  /** Runs a program whose input is known, handing its output to `take`, which may hold it back. */
  start(
    program: Program,
    take: (stream: "stdout" | "stderr", bytes: Uint8Array) => Promise<void> | void,
  ): { child: PipedChild; exit: Promise<Exit> } {
    const child = this.spawn(program);
    void feedAll(child.stdin, program.stdin);
    return { child, exit: this.drain(child, take) };
  }

  /** Hands on a piped child's output until it has exited. What it leaves running stays, unless that holds the output. */
  async drain(child: PipedChild, take: Parameters<Processes["start"]>[1]): Promise<Exit> {
    const readers = { stdout: child.stdout.getReader(), stderr: child.stderr.getReader() };
    let taking = 0;
    const pump = async (stream: "stdout" | "stderr"): Promise<void> => {
      for (let read = await readers[stream].read(); !read.done; read = await readers[stream].read()) {
        taking++;
        await take(stream, read.value);
        taking--;
      }
    };
    const pumps = Promise.all([pump("stdout"), pump("stderr")]);
    await child.exited;
    const timer = setInterval(() => {
      // Once the group is dead, only a process that left it can hold the output.
      if (signalGroup(child.pid, "SIGKILL") || taking > 0) return;
      for (const reader of Object.values(readers)) reader.cancel();
    }, OUTPUT_GRACE_MS);
    await pumps.finally(() => clearInterval(timer));
    return exitOf(child);
  }

  /** Asks a program's group to end, and kills what is left of it once the program has gone or the grace is over. */
  async stop(child: Bun.Subprocess, signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (!this.groups.has(child.pid)) return;
    signalGroup(child.pid, signal);
    const timer = setTimeout(() => signalGroup(child.pid, "SIGKILL"), STOP_GRACE_MS);
    await child.exited;
    clearTimeout(timer);
    signalGroup(child.pid, "SIGKILL");
  }

  anyRunning(): boolean {
    this.forgetEnded();
    return this.groups.size > 0;
  }

  killAll(): void {
    for (const group of this.groups) signalGroup(group, "SIGKILL");
    this.groups.clear();
  }

  /** The system may give an ended group's id to somebody else. */
  forgetEnded(): void {
    for (const group of this.groups) if (!signalGroup(group, 0)) this.groups.delete(group);
  }
}
