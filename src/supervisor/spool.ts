import { abortable, Bell } from "../common/async.ts";
import type { Exit, Output, Program } from "../link/protocol.ts";
import type { PipedChild, Processes } from "./processes.ts";

/** Past this much that the daemon has not acknowledged, the program waits. Nothing is dropped. */
const MAX_SPOOLED = 8 << 20;

/** One answer to `read`. It keeps a flood from holding up the daemon's other tasks. */
const MAX_BATCH = 256 << 10;

/** A longer line is handed on in pieces. */
const MAX_LINE = 12 << 20;

/** A turn's program, with its output kept and numbered until the daemon has stored it. */
export class Spool {
  readonly child: PipedChild;
  private exit: Exit | null = null;
  private output: Output[] = [];
  private size = 0;
  private seq = 0;
  private readonly bell = new Bell();
  private readonly partial = { stdout: "", stderr: "" };

  constructor(
    readonly id: number,
    processes: Processes,
    program: Program,
  ) {
    const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
    const { child, exit } = processes.start(program, async (stream, bytes) => {
      this.take(stream, decoders[stream].decode(bytes, { stream: true }));
      await this.bell.until(() => this.size < MAX_SPOOLED);
    });
    this.child = child;
    exit.then((result) => {
      for (const stream of ["stdout", "stderr"] as const)
        this.add(stream, this.partial[stream] + decoders[stream].decode());
      this.exit = result;
      this.bell.ring();
    });
  }

  get isRunning(): boolean {
    return this.exit === null;
  }

  /** `exit` comes only with the last of the output. */
  async read(after: number, waitMs: number, signal: AbortSignal): Promise<{ output: Output[]; exit: Exit | null }> {
    this.output = this.output.filter(({ seq }) => seq > after);
    this.size = this.output.reduce((sum, { text }) => sum + text.length, 0);
    this.bell.ring();
    const deadline = AbortSignal.timeout(waitMs);
    await abortable(
      this.bell.until(() => this.output.length > 0 || !this.isRunning, deadline).catch(() => {}),
      signal,
    );
    let room = MAX_BATCH;
    const output = this.output.filter(({ text }) => {
      room -= text.length;
      return room + text.length > 0;
    });
    return { output, exit: output.length === this.output.length ? this.exit : null };
  }

  private take(stream: Output["stream"], text: string): void {
    const overlong = this.partial[stream].length > MAX_LINE;
    const end = overlong ? text.length : text.lastIndexOf("\n") + 1;
    if (end > 0) this.add(stream, this.partial[stream] + text.slice(0, end));
    this.partial[stream] = end > 0 ? text.slice(end) : this.partial[stream] + text;
  }

  private add(stream: Output["stream"], text: string): void {
    if (!text) return;
    this.output.push({ seq: ++this.seq, stream, text });
    this.size += text.length;
    this.bell.ring();
  }
}
