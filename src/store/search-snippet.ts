import type { Term } from "./search-query.ts";
import { asciiLower, type Word, wordsOf } from "./search-words.ts";

const LENGTH = 200;
const LEAD = 40;

/** Enough to choose a good place from, however long the text. */
const MAX_MATCHES = 100;

/** Start and end, as indexes into a JavaScript string. */
export type Range = [start: number, end: number];

export interface Snippet {
  /** One line of plain text. */
  snippet: string;
  /** The matches in it, in order and apart. */
  highlights: Range[];
}

interface Match {
  term: Term;
  start: number;
  end: number;
}

function endsWithTerm(recent: Word[], { words, prefix }: Term): boolean {
  return words.every((word, index) => {
    const found = recent[recent.length - words.length + index]?.word;
    return prefix && index === words.length - 1 ? found?.startsWith(word) : found === word;
  });
}

function matchesIn(text: string, terms: Term[]): Match[] {
  const matches: Match[] = [];
  const phrases = terms.filter(({ literal }) => literal === undefined);
  const longest = Math.max(...phrases.map(({ words }) => words.length));
  const recent: Word[] = [];
  for (const word of phrases.length > 0 ? wordsOf(text) : []) {
    if (recent.push(word) > longest) recent.shift();
    for (const term of phrases) {
      if (endsWithTerm(recent, term))
        matches.push({ term, start: recent.at(-term.words.length)?.start ?? 0, end: word.end });
    }
    if (matches.length >= MAX_MATCHES) break;
  }
  const lower = phrases.length < terms.length ? asciiLower(text) : "";
  for (const term of terms) {
    const literal = oneLine(term.literal ?? "");
    let start = literal ? lower.indexOf(literal) : -1;
    for (let left = MAX_MATCHES; start >= 0 && left > 0; left--, start = lower.indexOf(literal, start + 1))
      matches.push({ term, start, end: start + literal.length });
  }
  return matches.sort((a, b) => a.start - b.start);
}

/** Also without what a terminal would act on, whose removal afterwards would shift the highlights. */
function oneLine(text: string): string {
  return Bun.stripANSI(text)
    .normalize()
    .replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ")
    .trim();
}

/** The nearest place to `index`, towards `limit`, that splits no word; failing that, no character. */
function boundary(text: string, index: number, limit: number): number {
  if (index <= 0 || index >= text.length) return Math.max(0, Math.min(index, text.length));
  const step = Math.sign(limit - index);
  for (let at = index; at !== limit && Math.abs(at - index) < 20; at += step) {
    if (text[at] === " ") return step > 0 ? at + 1 : at;
  }
  return /[\udc00-\udfff]/.test(text[index] ?? "") ? index - 1 : index;
}

/** The part of a text that shows the most terms. */
export function snippetOf(whole: string, terms: Term[]): Snippet {
  const text = oneLine(whole);
  const matches = matchesIn(text, terms);
  const variety = ({ start }: Match): number =>
    new Set(matches.filter((each) => each.start >= start && each.end <= start + LENGTH - LEAD).map(({ term }) => term))
      .size;
  const varieties = matches.map(variety);
  const anchor = matches[varieties.indexOf(Math.max(...varieties))]?.start ?? 0;
  const from = boundary(text, Math.min(anchor - LEAD, text.length - LENGTH), anchor);
  const to = boundary(text, from + LENGTH, anchor);
  const before = from > 0 ? "…" : "";
  const highlights: Range[] = [];
  for (const { start, end } of matches.filter((match) => match.end > from && match.start < to)) {
    const range: Range = [Math.max(start, from) - from + before.length, Math.min(end, to) - from + before.length];
    const last = highlights.at(-1);
    if (last && range[0] <= last[1]) last[1] = Math.max(last[1], range[1]);
    else highlights.push(range);
  }
  return { snippet: before + text.slice(from, to) + (to < text.length ? "…" : ""), highlights };
}
