/** "1 file", "2 files". */
export function count(amount: number, noun: string, plural: string = `${noun}s`): string {
  return `${amount.toLocaleString("en-US")} ${amount === 1 ? noun : plural}`;
}

/** The first line that has text. */
export function firstLine(text: string): string {
  return /\S[^\r\n]*/.exec(text)?.[0].trimEnd() ?? "";
}

/** Keeps the start of a long text, and says that it was cut. */
export function keepStart(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit)}\n[${count(text.length - limit, "more character")} cut]`;
}

/** Keeps the end of a long text, and says that it was cut. */
export function keepEnd(text: string, limit: number): string {
  return text.length <= limit
    ? text
    : `[${count(text.length - limit, "earlier character")} cut]\n${text.slice(-limit)}`;
}

/** Keeps the start of a long list, and says how much is missing. */
export function keepFirst(lines: string[], limit: number = 20): string[] {
  return lines.length <= limit ? lines : [...lines.slice(0, limit), `and ${lines.length - limit} more`];
}

/** Removes whatever a terminal would act on: escape sequences, control characters and direction overrides. */
export function printable(text: string): string {
  return Bun.stripANSI(text).replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** Quotes a word of a command that a person may paste into a shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Two swapped letters are one edit. */
function editDistance(a: string, b: string): number {
  let earlier: number[] = [];
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const swap = a[i] === b[j - 1] && a[i - 1] === b[j] ? (earlier[j - 1] ?? 0) + 1 : Number.POSITIVE_INFINITY;
      next.push(Math.min((row[j] ?? 0) + Number(a[i] !== b[j]), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1, swap));
    }
    [earlier, row] = [row, next];
  }
  return row[b.length] ?? 0;
}

/** The candidate that `word` most likely misspells, within `tolerance` edits. */
export function nearest(
  word: string,
  candidates: Iterable<string>,
  tolerance: number = Math.max(2, word.length / 3),
): string | undefined {
  let best: string | undefined;
  let least = tolerance + 1;
  for (const candidate of candidates) {
    const distance = editDistance(word.toLowerCase().slice(0, 100), candidate.toLowerCase());
    if (distance < least && distance <= tolerance) [best, least] = [candidate, distance];
  }
  return best;
}

export function sha256(content: string | Uint8Array): string {
  return Bun.CryptoHasher.hash("sha256", content, "hex");
}
