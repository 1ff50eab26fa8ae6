import { usage } from "../common/errors.ts";
import { nearest } from "../common/text.ts";
import { TEXT_KINDS } from "./search-index.ts";
import { asciiLower, wordList } from "./search-words.ts";
import { STATUSES } from "./status.ts";

const MAX_TERMS = 200;

/** Each of these may read much of the history, and an agent's search runs in the daemon. */
const MAX_COSTLY_TERMS = 24;

/** A word, a phrase or a piece of code. */
export interface Term {
  /** They must follow each other. */
  words: string[];
  /** The last word may go on. */
  prefix: boolean;
  /** Set where symbols make the meaning, as in `c++`, `--flag` or `=>`. The text must hold it as it is. */
  literal?: string;
}

const FIELDS = ["task", "status", "agent", "in", "after", "before"] as const;

export interface Filter {
  field: (typeof FIELDS)[number];
  /** Any of these. For `after` and `before`, one time in epoch milliseconds. */
  values: (string | number)[];
  negated: boolean;
}

export interface Query {
  /** A text must hold one term of each group. */
  groups: Term[][];
  excluded: Term[];
  filters: Filter[];
}

/** A quote opens a phrase only at the start of a word, and closes it only at the end of one. Any other is text. */
const PIECE = /["“]([^"“”]*)["”](\*?)(?!\S)|\S+/g;

/** What surrounds a word in a sentence or a call, and says nothing about it. */
const WRAPPING = /^[([{"'`“‘「（¿¡]+|(?<![)\]}("'`”’.,;:!?」）。、？！])[)\]}("'`”’.,;:!?」）。、？！]+$/g;

function termOf(text: string, prefix: boolean): Term {
  const words = wordList(text);
  if (words.length === 0) return { words, prefix: false, literal: asciiLower(text) };
  const bare = text.trim().replace(WRAPPING, "");
  const hasSymbol = /^[^\p{L}\p{N}]|[^\p{L}\p{N}\p{M}]$/u.test(bare);
  return hasSymbol ? { words, prefix, literal: asciiLower(bare) } : { words, prefix };
}

const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

function timeOf(text: string, now: number): number | undefined {
  const [, amount, unit = ""] = /^(\d{1,6})([mhdw])$/.exec(text) ?? [];
  if (amount) return now - Number(amount) * (UNIT_MS[unit] ?? 0);
  const daysAgo = ["today", "yesterday"].indexOf(text);
  if (daysAgo >= 0) return new Date(now).setHours(-24 * daysAgo, 0, 0, 0);
  const [, day, time] = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d.*)?$/.exec(text) ?? [];
  // Date.parse takes February 30 for a day in March, and a date with no time for UTC.
  if (!day || new Date(day).toJSON()?.slice(0, 10) !== day) return undefined;
  const parsed = Date.parse(day + (time ?? "T00:00"));
  return Number.isNaN(parsed) ? undefined : parsed;
}

function filterValues(field: Filter["field"], text: string, now: number): Filter["values"] {
  const asText = `To search for that text, put it in double quotes: '"${field}:${text}"'.`;
  if (field === "after" || field === "before") {
    const time = timeOf(text, now);
    if (time !== undefined) return [time];
    throw usage(`${field}: takes a date such as 2026-01-31, an age such as 3d, today or yesterday, not "${text}"`, {
      hint: asText,
    });
  }
  const values = text.split(",").filter(Boolean);
  if (field === "task" || field === "agent") return values;
  const known: readonly string[] = field === "in" ? TEXT_KINDS : STATUSES;
  return values.map((value) => {
    const singular = value.toLowerCase().replace(/ies$/, "y").replace(/s$/, "");
    if (known.includes(singular)) return singular;
    const guess = nearest(value, known);
    throw usage(`${field}: is one of ${known.join(", ")}, not "${value}"`, {
      hint: guess ? `Did you mean ${field}:${guess}?` : asText,
    });
  });
}

/** Any text is a query. Only a filter with a wrong value, or a query of great length, is refused. */
export function parseQuery(text: string, now: number = Date.now()): Query {
  const pieces = [...text.toWellFormed().replaceAll("\0", " ").matchAll(PIECE)];
  if (pieces.length > MAX_TERMS)
    throw usage(`a query has at most ${MAX_TERMS} terms`, { hint: "Use the rarest ones." });
  const query: Query = { groups: [], excluded: [], filters: [] };
  let operator: string | undefined;
  let open: Term[] | undefined;
  for (const [index, [piece, phrase, star]] of pieces.entries()) {
    // An operator with nothing to work on is a word.
    const fits = piece === "NOT" ? operator !== "NOT" : /^(OR|AND)$/.test(piece) && index > 0 && !operator;
    if (fits && index < pieces.length - 1) {
      operator = piece;
      continue;
    }
    const negated = operator === "NOT";
    const field = FIELDS.find((name) => piece.startsWith(`${name}:`) && /^[^:,]/.test(piece.slice(name.length + 1)));
    if (field) {
      query.filters.push({ field, values: filterValues(field, piece.slice(field.length + 1), now), negated });
      open = undefined;
    } else {
      const isPrefix = /[\p{L}\p{N}]\*$/u.test(piece);
      const term = phrase?.trim()
        ? termOf(phrase, star === "*")
        : termOf(isPrefix ? piece.slice(0, -1) : piece, isPrefix);
      if (operator !== "OR" || !open) open = negated ? undefined : [];
      if (open?.length === 0) query.groups.push(open);
      (open ?? query.excluded).push(term);
    }
    operator = undefined;
  }
  const costly = [...query.groups.flat(), ...query.excluded].filter(({ prefix, literal }) => prefix || literal);
  if (costly.length > MAX_COSTLY_TERMS) {
    throw usage(`a query has at most ${MAX_COSTLY_TERMS} terms with a symbol or a *`, {
      hint: "Put a piece of code in double quotes, which makes it one term.",
    });
  }
  return query;
}
