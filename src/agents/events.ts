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

/** The first that matches counts. An account without credit answers 429, but waiting does not refill it. */
const TROUBLES: [Trouble, RegExp][] = [
  ["usage-limit", /usage[ _]limit|hit your [\w -]{0,20}limit/i],
  ["credential", /insufficient_quota|quota exceeded|credit balance|not logged in/i],
];
const PASSING = /overloaded|high demand|at capacity|rate.limit|connection|stream (disconnected|ended)|timed out/i;

function troubleOf(text: string, status: number): Trouble | undefined {
  const named = TROUBLES.find(([, pattern]) => pattern.test(text))?.[0];
  if (named || status === 401) return named ?? "credential";
  const isPassing = status ? status === 408 || status === 429 || status >= 500 : PASSING.test(text);
  return isPassing ? "overloaded" : undefined;
}

/** Most programs report a model's failure as text alone, with the HTTP status near its start. */
export function failure(text: string, status?: number): AgentEvent {
  const start = text.slice(0, 2000);
  const trouble = troubleOf(start, status || Number(/(?:^|[\s(])([45]\d\d)\b/.exec(start)?.[1]));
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
