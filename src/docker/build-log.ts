import { printable } from "../common/text.ts";
import type { TraceEvent } from "./build-trace.ts";

const KEPT_LINES = 30;
const LINE_LIMIT = 500;
const QUIET_INTERVAL_MS = 2000;

interface Step {
  name: string;
  announced: boolean;
  error: string;
  decoder: TextDecoder;
  unfinished: string;
  lastLines: string[];
}

function shorten(line: string): string {
  return line.length > LINE_LIMIT ? `${line.slice(0, LINE_LIMIT)}…` : line;
}

/** Turns a build's trace into lines of progress, and remembers enough of each step to explain a failure. */
export class BuildLog {
  private readonly steps = new Map<string, Step>();
  private quietUntil = 0;

  /** Unless `verbose`, output is sampled: enough to see that a long step is alive. */
  constructor(
    private readonly progress: (line: string) => void,
    private readonly verbose: boolean,
  ) {}

  add(event: TraceEvent): void {
    const step = this.step(event.step);
    if (event.type === "output") {
      const lines = (step.unfinished + step.decoder.decode(event.bytes, { stream: true })).split(/[\r\n]+/);
      step.unfinished = shorten(lines.pop() ?? "");
      for (const line of lines) this.addLine(step, line);
      return;
    }
    step.name = shorten(printable(event.name).replace(/\s+/g, " "));
    step.error ||= event.error;
    if (step.announced || !event.started || !/^\[(\S+ )*\d+\/\d+\]/.test(step.name)) return;
    step.announced = true;
    this.quietUntil = 0;
    this.progress(event.cached ? `${step.name} (cached)` : step.name);
  }

  /** The step that failed, and the end of its output. Steps beside it are only cancelled. */
  failure(): { name: string; output: string[] } | undefined {
    const step = [...this.steps.values()].find(({ error }) => error && !/context canceled/.test(error));
    return step && { name: step.name, output: [...step.lastLines, printable(step.unfinished)].filter(Boolean) };
  }

  private addLine(step: Step, text: string): void {
    const line = shorten(printable(text).trimEnd());
    if (!line) return;
    step.lastLines = [...step.lastLines.slice(1 - KEPT_LINES), line];
    if (!this.verbose && performance.now() < this.quietUntil) return;
    this.quietUntil = performance.now() + QUIET_INTERVAL_MS;
    this.progress(`  ${line}`);
  }

  private step(id: string): Step {
    const step = this.steps.get(id) ?? {
      name: "",
      announced: false,
      error: "",
      decoder: new TextDecoder(),
      unfinished: "",
      lastLines: [],
    };
    this.steps.set(id, step);
    return step;
  }
}
