export interface Usage {
  /** All input, the cached part included. */
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  /** Null where the harness does not know it. */
  costUsd: number | null;
}

/** Why a turn failed, where that decides what lazy does next. */
export type Trouble = "credential" | "overloaded" | "usage-limit" | "session-lost" | "tools";

/** What an agent program reports during a turn, in one form for every harness. */
export type AgentEvent =
  | { type: "session"; id: string; model?: string }
  | { type: "text"; text: string }
  | { type: "tool-call"; id: string; name: string; input: string }
  | { type: "tool-result"; id: string; output: string; isError: boolean }
  /** `added` is summed over the turn. `session` holds totals since the session began; lazy subtracts the last turn's. */
  | { type: "usage"; added?: Partial<Usage>; session?: Partial<Usage> }
  /** Worth showing and nothing more, such as a retry. */
  | { type: "notice"; text: string }
  /** The outcome so far; the last one counts. A reply that is left out is the last `text`. */
  | { type: "verdict"; ok: boolean; text?: string; trouble?: Trouble }
  /** The program's closing event. A turn ends well only with this, a good verdict and exit code 0. */
  | { type: "finished" }
  /** The turn cannot succeed, so lazy ends it now instead of waiting through retries. */
  | { type: "fatal"; text: string; trouble: Trouble };

/** What lazy stores and streams for a turn. */
export type TurnEvent =
  | AgentEvent
  /** Raw output: a command agent's stdout, or any agent's stderr. */
  | { type: "output"; stream: "stdout" | "stderr"; text: string }
  /** What lazy itself is doing, such as building an image. */
  | { type: "progress"; text: string };

/** One message of a captured conversation. */
export interface TranscriptEntry {
  role: "human" | "agent" | "tool";
  text: string;
  /** Epoch milliseconds, where the file has them. */
  at: number | null;
}
