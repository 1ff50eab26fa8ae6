import type { ConversationDetail } from "../../operations/search.ts";
import type { TurnView } from "../../operations/views.ts";
import { cell } from "./table.ts";
import { turnFacts } from "./task.ts";
import { ago, duration, quote, type Screen, wrap } from "./text.ts";

const EARLIER_LINES = 12;
const LATEST_LINES = 60;
const TOOL_LINES = 4;

/** A notice tells the agent what the history has already shown, such as a failed check. */
const NOTICE_LINES = 2;

/** Such as "Feedback from task api". */
export function messageTitle({ role, kind, agent }: TurnView): string {
  if (role === "system") return kind === "note" ? "lazy" : "lazy, to the agent";
  return `${kind.charAt(0).toUpperCase()}${kind.slice(1)}${agent ? ` from ${cell(agent)}` : ""}`;
}

function title(turn: TurnView, { paint, width }: Screen): string {
  const { number, kind, outcome, createdAt, endedAt, pending } = turn;
  const name = number ? paint.bold(`Turn ${number}`) : paint.blue(messageTitle(turn));
  const facts = [
    kind === "pairing" && "paired",
    number && turn.agent && cell(turn.agent),
    ago(createdAt),
    number && endedAt && `took ${duration(endedAt - createdAt)}`,
  ];
  const state = outcome && outcome !== "done" ? paint[outcome === "running" ? "cyan" : "red"](outcome) : "";
  const unread = pending ? paint.yellow("not yet read") : "";
  return wrap([name, state, unread, paint.dim(facts.filter(Boolean).join(", "))].filter(Boolean).join("  "), width);
}

/** With `hint`, which says how to see the rest, a terminal gets long texts cut. */
export function historyText(turns: TurnView[], screen: Screen, hint?: string): string[] {
  const latest = turns.findLast(({ number }) => number !== null);
  return turns.map((turn) => {
    const lines = turn === latest ? LATEST_LINES : turn.kind === "notice" ? NOTICE_LINES : EARLIER_LINES;
    const cut = hint ? { lines, hint } : undefined;
    const text = turn.text.trim() ? [quote(turn.text, screen, cut)] : [];
    return [title(turn, screen), ...text, ...turnFacts(turn, screen, hint)].join("\n");
  });
}

export function conversationText(conversation: ConversationDetail, screen: Screen, hint?: string): string {
  const { id, code, agent, session, updatedAt, entries } = conversation;
  const { paint, width } = screen;
  const about = code === null ? "with no task" : code.startsWith("_") ? "with the builder" : `in ${code}`;
  const names = { human: paint.blue("You"), agent: paint.bold(cell(agent)), tool: paint.cyan("Tool") };
  const messages = entries.map(({ role, text }, index) => {
    const cut = hint ? { lines: role === "tool" ? TOOL_LINES : LATEST_LINES, hint } : undefined;
    return `${role === entries[index - 1]?.role ? "" : `\n${names[role]}\n`}${quote(text, screen, cut)}`;
  });
  const heading = `${paint.bold(`Conversation ${id}`)} ${about}, ${ago(updatedAt)}\n${paint.dim(`Session ${cell(session)}`)}`;
  return [wrap(heading, width), ...messages].join("\n");
}
