import { keepStart } from "../common/text.ts";
import type { AgentEvent, TranscriptEntry, Trouble } from "../store/events.ts";
import { string, stringify } from "./json.ts";

/** A captured conversation keeps this much of each tool call and result. The session file has the rest. */
const TOOL_TEXT_LIMIT = 4000;

/** An id is later an argument and part of a glob, and the agent can write any line that it likes. */
export function isSessionId(id: string): boolean {
  return /^[A-Za-z0-9][\w-]{0,127}$/.test(id);
}

export function sessionEvent(id: unknown, model?: unknown): AgentEvent[] {
  if (!isSessionId(string(id))) return [];
  return [{ type: "session", id: string(id), ...(string(model) && { model: string(model) }) }];
}

export function textEvent(text: unknown): AgentEvent[] {
  return string(text).trim() ? [{ type: "text", text: string(text) }] : [];
}

export function toolCall(id: unknown, name: unknown, input: unknown): AgentEvent {
  return { type: "tool-call", id: string(id), name: string(name).replace(/^mcp__lazy__/, ""), input: stringify(input) };
}

export const TOOLS_MISSING = "the lazy_* tools did not register";

export function toolsMissing(reason: string): AgentEvent {
  return { type: "fatal", trouble: "tools", text: `${TOOLS_MISSING}: ${reason}` };
}

const TROUBLES: [Trouble, RegExp][] = [
  ["usage-limit", /usage[ _]limit|hit your \w* ?limit/i],
  // Waiting does not refill an account, although it answers 429.
  ["credential", /\b401\b|insufficient_quota|quota exceeded|credit balance|not logged in/i],
  ["overloaded", /\b(408|429|5\d\d)\b|overloaded|high demand|at capacity|rate.limit/i],
  ["overloaded", /connection (error|refused|reset|failed)|stream (disconnected|ended)|timed out|socket.*closed/i],
];

/** Most programs report a model's failure as text alone, with the HTTP status somewhere in it. */
export function failure(text: string): AgentEvent {
  const trouble = TROUBLES.find(([, pattern]) => pattern.test(text.slice(0, 2000)))?.[0];
  return { type: "verdict", ok: false, text, ...(trouble && { trouble }) };
}

/** What an agent said and did, as part of a captured conversation. */
export function transcriptOf(events: AgentEvent[], at: number | null): TranscriptEntry[] {
  const tool = (text: string): TranscriptEntry[] =>
    text.trim() ? [{ role: "tool", text: keepStart(text, TOOL_TEXT_LIMIT), at }] : [];
  return events.flatMap((event): TranscriptEntry[] => {
    if (event.type === "text") return [{ role: "agent", text: event.text, at }];
    if (event.type === "tool-call") return tool(`${event.name} ${event.input}`);
    return event.type === "tool-result" ? tool(event.output) : [];
  });
}

export function humanEntry(text: string, at: number | null): TranscriptEntry[] {
  return text.trim() ? [{ role: "human", text, at }] : [];
}
