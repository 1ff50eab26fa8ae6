/** Readers for JSON that an agent wrote. What has the wrong shape reads as empty, so no line can make a parser throw. */

export type Fields = Record<string, unknown>;

export function fields(value: unknown): Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Fields) : {};
}

export function items(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function string(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** A count or a cost. A negative one would let an agent win back its budget. */
export function amount(value: unknown): number {
  return typeof value === "number" && value > 0 && value <= Number.MAX_SAFE_INTEGER ? value : 0;
}

/** Epoch milliseconds of an ISO time. */
export function instant(value: unknown): number | null {
  return Date.parse(string(value)) || null;
}

export function parseFields(line: string): Fields {
  try {
    return fields(JSON.parse(line));
  } catch {
    return {};
  }
}

/** Lines are split on `\n` only: JSON strings may hold U+2028 and the like as they are. */
export function parseLines(content: string): Fields[] {
  return content.split("\n").map(parseFields);
}

export function stringify(value: unknown): string {
  try {
    return JSON.stringify(value ?? {});
  } catch {
    return "[nested too deeply to show]";
  }
}

/** The text of a message's content, which is a string or a list of blocks. */
export function contentText(content: unknown): string {
  if (typeof content === "string") return content;
  return items(content)
    .map((block) => string(fields(block).text))
    .filter(Boolean)
    .join("\n");
}
