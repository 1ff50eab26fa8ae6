import { count, printable } from "../../common/text.ts";
import type { Paint } from "../output.ts";

/** Where text goes. `width` is undefined for a pipe, which gets every line whole. */
export interface Screen {
  paint: Paint;
  width: number | undefined;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 90) return `${seconds}s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

export const ago = (time: number): string => `${duration(Date.now() - time)} ago`;

export const dollars = (amount: number): string => (amount > 0 && amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`);

export const changeSize = (additions: number, deletions: number, { green, red }: Paint): string =>
  `${green(`+${additions}`)} ${red(`-${deletions}`)}`;

/** Breaks one line at spaces. A tab would be wider than it is counted. */
function breakLine(line: string, width: number): string[] {
  const spaced = line.replaceAll("\t", "    ");
  if (Bun.stringWidth(spaced) <= width) return [spaced];
  const lead = / */.exec(spaced)?.[0].slice(0, width >> 1) ?? "";
  const pieces = Bun.wrapAnsi(spaced, width - lead.length, { hard: true }).split("\n");
  return pieces.map((piece) => lead + piece);
}

/** Puts `prefix` before each line of a safe text, also before those that the terminal's width makes. */
export function wrap(text: string, width: number | undefined, prefix: string = ""): string {
  const room = width && Math.max(2, width - Bun.stringWidth(prefix));
  const lines = room ? text.split("\n").flatMap((line) => breakLine(line, room)) : text.split("\n");
  return lines.map((line) => (prefix + line).trimEnd()).join("\n");
}

/** `lead`, then a safe text whose further lines start beneath its first. */
export function hang(lead: string, text: string, width: number | undefined): string {
  const margin = " ".repeat(Bun.stringWidth(lead));
  return lead + wrap(text, width, margin).slice(margin.length);
}

/** Wraps a sentence of lazy's own, but never a `command` in it, which a person may copy. */
export function wrapAdvice(text: string, width: number | undefined): string {
  if (!width) return text;
  const glued = text.replace(/`[^`\n]*`/g, (command) => command.replaceAll(" ", "\ue000"));
  return Bun.wrapAnsi(glued, width).replaceAll("\ue000", " ");
}

export interface Cut {
  /** On a terminal, the most lines. */
  lines: number;
  /** Which end of a longer text stays. */
  keep?: "end";
  /** How to see the rest. */
  hint: string;
}

/** Somebody else's text. A bar marks its every line, so that none can pass for one of lazy's own. */
export function quote(text: string, { paint, width }: Screen, cut?: Cut, margin: string = ""): string {
  const bar = `${margin}${paint.dim("│")} `;
  const safe = printable(text.replace(/\r\n?|[\u2028\u2029]/g, "\n"))
    .replace(/^\n+/, "")
    .trimEnd();
  if (!cut || !width) return wrap(safe, width, bar);
  const end = <T extends string | string[]>(all: T, size: number): T =>
    (cut.keep ? all.slice(-size) : all.slice(0, size)) as T;
  // Only what could be shown is laid out, however long the text is.
  const part = end(safe, (cut.lines + 2) * width);
  const lines = wrap(part, width, bar).split("\n");
  if (part === safe && lines.length <= cut.lines + 1) return lines.join("\n");
  const notice = paint.dim(wrap(`… cut; ${count(safe.split("\n").length, "line")} in all. ${cut.hint}`, width, margin));
  return (cut.keep ? [notice, ...end(lines, cut.lines)] : [...end(lines, cut.lines), notice]).join("\n");
}
