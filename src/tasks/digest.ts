import type { Harness } from "../agents/harness.ts";
import { keepStart } from "../common/text.ts";
import type { Exit, Output } from "../link/protocol.ts";
import type { Trouble, TurnEvent, Usage } from "../store/events.ts";
import type { Outcome } from "../store/turns.ts";

/** What is kept of one turn's output. Past it only the events that decide the outcome are stored. */
const MAX_TURN_CHARACTERS = 32 << 20;
const MAX_TOOL_TEXT = 16 << 10;
const KEPT_STDERR = 4000;

const CUT_NOTICE = "\n[the turn's output passed 32 MB; the rest is cut]\n";
const FIELDS = ["inputTokens", "outputTokens", "cachedTokens", "costUsd"] as const;

export interface Ending {
  outcome: Exclude<Outcome, "running">;
  /** Why it did not end well. */
  problem?: string;
  /** `sandbox`: it died under the turn. */
  trouble?: Trouble | "sandbox";
}

/** What a turn's events add up to. A restarted daemon gets the same by adding the stored ones again. */
export class Digest {
  session: string | undefined;
  model: string | undefined;
  fatal: (TurnEvent & { type: "fatal" }) | undefined;
  /** The turn's message is in the agent's session. */
  heard = false;
  totals: Partial<Usage> | undefined;
  private added: Partial<Usage> | undefined;
  private verdict: (TurnEvent & { type: "verdict" }) | undefined;
  isFinished = false;
  private lastText = "";
  private stdout = "";
  private stderr = "";
  private size = 0;

  constructor(readonly harness: Harness) {}

  /** Turns spooled output into events, adds them, and returns those to store. */
  take({ stream, text }: Pick<Output, "stream" | "text">): TurnEvent[] {
    const isRaw = stream === "stderr" || !this.harness.conversation;
    const events: TurnEvent[] = isRaw
      ? [{ type: "output", stream, text }]
      : text.split("\n").flatMap(this.harness.parse);
    const kept: TurnEvent[] = [];
    for (const event of events.map(shorten)) {
      if (this.size > MAX_TURN_CHARACTERS && sizeOf(event) > 0) continue;
      kept.push(this.add(event));
      if (this.size > MAX_TURN_CHARACTERS && sizeOf(event) > 0) {
        kept.push(this.add({ type: "output", stream: "stdout", text: CUT_NOTICE }));
      }
    }
    return kept;
  }

  add(event: TurnEvent): TurnEvent {
    this.size += sizeOf(event);
    switch (event.type) {
      case "session":
        this.session = event.id;
        this.model = event.model ?? this.model;
        break;
      case "text":
        this.lastText = event.text;
        this.heard = true;
        break;
      case "tool-call":
        this.heard = true;
        break;
      case "usage":
        if (event.session) this.totals = event.session;
        if (event.added) this.added = sum(this.added, event.added);
        break;
      case "verdict":
        this.verdict = event;
        this.noteFailure(event.trouble);
        break;
      case "finished":
        this.isFinished = true;
        break;
      case "fatal":
        this.fatal ??= event;
        this.noteFailure(event.trouble);
        break;
      case "output":
        if (event.stream === "stdout") this.stdout += event.text;
        else this.stderr = (this.stderr + event.text).slice(-KEPT_STDERR);
    }
    return event;
  }

  /** A program saves the message in its session before it asks the model. Each retry would otherwise add a copy. */
  private noteFailure(trouble: Trouble | undefined): void {
    if (trouble === "session-lost" || this.fatal?.trouble === "tools") return;
    if (this.session && this.harness.conversation?.transcript) this.heard = true;
  }

  get reply(): string {
    if (!this.harness.conversation) return this.stdout.replace(/\n$/, "");
    return (this.verdict?.ok && this.verdict.text) || this.lastText;
  }

  /** This turn's own usage, given the session's totals before it. Null if the harness reported none. */
  usage(before: Partial<Usage> | null): Usage | null {
    if (!this.added && !this.totals) return null;
    const own = (field: (typeof FIELDS)[number]): number | null => {
      const [total, added] = [this.totals?.[field], this.added?.[field]];
      return typeof total === "number" ? Math.max(total - (before?.[field] ?? 0), added ?? 0) : (added ?? null);
    };
    const tokens = { inputTokens: own("inputTokens") ?? 0, outputTokens: own("outputTokens") ?? 0 };
    return { ...tokens, cachedTokens: own("cachedTokens") ?? 0, costUsd: own("costUsd") };
  }

  /** The exit code alone is never the verdict of an agent that reports one. */
  judge({ code, signal }: Exit): Ending {
    if (this.fatal) return { outcome: "failed", problem: this.fatal.text, trouble: this.fatal.trouble };
    if (signal) return { outcome: "interrupted", problem: `the agent was killed by ${signal}` };
    const saidSo = !this.harness.conversation || (this.isFinished && this.verdict?.ok);
    if (saidSo && code === 0) return { outcome: "done" };
    if (this.verdict && !this.verdict.ok) {
      return {
        outcome: "failed",
        problem: this.verdict.text || "the agent reported a failure",
        trouble: this.verdict.trouble,
      };
    }
    const how = code === 0 ? "the agent exited without finishing its turn" : `the agent exited with code ${code}`;
    return {
      outcome: "failed",
      problem: `${how}\n${this.stderr}`.trim(),
      trouble: this.harness.diagnose?.(this.stderr),
    };
  }
}

function shorten(event: TurnEvent): TurnEvent {
  if (event.type === "tool-call") return { ...event, input: keepStart(event.input, MAX_TOOL_TEXT) };
  return event.type === "tool-result" ? { ...event, output: keepStart(event.output, MAX_TOOL_TEXT) } : event;
}

/** Zero for the events that decide the outcome. Each other one counts a little for its row. */
function sizeOf(event: TurnEvent): number {
  if (event.type === "tool-call") return event.input.length + 100;
  if (event.type === "tool-result") return event.output.length + 100;
  return event.type === "text" || event.type === "output" || event.type === "notice" ? event.text.length + 100 : 0;
}

function sum(a: Partial<Usage> | undefined, b: Partial<Usage>): Partial<Usage> {
  const known = FIELDS.filter((field) => typeof (a?.[field] ?? b[field]) === "number");
  return Object.fromEntries(known.map((field) => [field, (a?.[field] ?? 0) + (b[field] ?? 0)]));
}
