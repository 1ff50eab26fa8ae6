import type { Duplex } from "node:stream";
import { errorText } from "../common/errors.ts";
import type { Exit, SessionInput, SessionOutput, SessionStart } from "../link/protocol.ts";
import { Wire } from "../link/wire.ts";
import type { Home } from "./home.ts";
import { exitOf, type PipedChild, type Processes } from "./processes.ts";

/** How long a terminal's last output may trail its program's exit, when a child keeps the terminal open. */
const TRAILING_OUTPUT_MS = 100;

type SessionWire = Wire<SessionStart | SessionInput, SessionOutput>;

const output = (type: "stdout" | "stderr", bytes: Uint8Array): SessionOutput => ({ type, data: bytes.toBase64() });

/** Programs that a person talks to: shells, pairings and the builder. */
export class Sessions {
  private readonly running = new Map<number, PipedChild>();

  constructor(
    private readonly processes: Processes,
    private readonly home: Home,
  ) {}

  /** Runs the program that the stream asks for, and hangs up on it if the stream breaks. */
  async serve(stream: Duplex): Promise<void> {
    const wire: SessionWire = new Wire(stream);
    const start = (await wire.receive()) as SessionStart | undefined;
    if (!start) return;
    try {
      const { child, exit } = this.launch(start, wire);
      this.running.set(child.pid, child);
      if (start.pidfile) this.home.write({ path: start.pidfile, text: `${child.pid}\n` });
      this.feed(child, wire).then(() =>
        this.running.has(child.pid) ? this.processes.stop(child, "SIGHUP") : undefined,
      );
      const result = await exit;
      this.running.delete(child.pid);
      if (start.pidfile) this.home.remove(start.pidfile);
      await wire.send({ type: "exit", ...result });
    } catch (error) {
      await wire.send(output("stderr", Buffer.from(`${errorText(error)}\n`)));
      await wire.send({ type: "exit", code: 127, signal: null });
    }
    stream.end();
  }

  /** The pidfile is the agent's to write, so its number counts only if it is a session that was started here. */
  async signal(pidfile: string): Promise<boolean> {
    const child = this.running.get(Number(this.home.read(pidfile)));
    this.home.remove(pidfile);
    if (child) await this.processes.stop(child);
    return child !== undefined;
  }

  private launch(start: SessionStart, wire: SessionWire): { child: PipedChild; exit: Promise<Exit> } {
    if (!start.terminal) {
      const child = this.processes.spawn(start);
      return { child, exit: this.processes.drain(child, (stream, bytes) => wire.send(output(stream, bytes))) };
    }
    const drained = Promise.withResolvers<void>();
    const child = this.processes.spawn(start, {
      ...start.terminal,
      data: (_, bytes) => wire.send(output("stdout", bytes)),
      exit: () => drained.resolve(),
    });
    const exit = child.exited.then(async () => {
      await Promise.race([drained.promise, Bun.sleep(TRAILING_OUTPUT_MS)]);
      child.terminal?.close();
      return exitOf(child);
    });
    return { child, exit };
  }

  private async feed(child: PipedChild, wire: SessionWire): Promise<void> {
    for (let message = await wire.receive(); message; message = await wire.receive()) {
      const input = message as SessionInput;
      try {
        if (input.type === "resize") child.terminal?.resize(input.cols, input.rows);
        else if (input.type === "eof") await child.stdin?.end();
        else if (child.terminal) child.terminal.write(Uint8Array.fromBase64(input.data));
        else await Promise.all([child.stdin.write(Uint8Array.fromBase64(input.data)), child.stdin.flush()]);
      } catch {
        // The program has closed its input.
      }
    }
  }
}
