const MASK = "[secret]";

/** Anything shorter turns up in ordinary text all the time. */
export const MIN_SECRET_LENGTH = 4;

const jsonEscape = (text: string): string => JSON.stringify(text).slice(1, -1);
const unicodeEscape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** The ways in which programs commonly write a value: as it is, in JSON, in JSON within JSON, in a URL and in base64. */
export function spellings(value: string): string[] {
  const json = jsonEscape(value);
  const escaped = [
    json,
    // As Python, Go and PHP write JSON.
    json.replace(/[^ -~]/g, unicodeEscape),
    json.replace(/[<>&]/g, unicodeEscape),
    json.replace(/[^ -~]/g, unicodeEscape).replaceAll("/", "\\/"),
  ];
  const bytes = Buffer.from(value);
  // A last, partial group of base64 depends on what follows, such as the newline of `echo`.
  const base64 = bytes.length < 12 ? [] : [bytes.subarray(0, bytes.length - (bytes.length % 3)).toString("base64")];
  return [
    ...new Set([value, ...escaped, ...escaped.map(jsonEscape), encodeURIComponent(value.toWellFormed()), ...base64]),
  ];
}

/** The lines of a value that has several, which output can show apart. */
export function linesOf(value: string, minLength: number): string[] {
  const lines = value.split(/[\r\n]+/).map((line) => line.trim());
  return lines.filter((line) => line.length >= minLength);
}

const needleCache = new WeakMap<string[], string[]>();

function needlesOf(secrets: string[]): string[] {
  let needles = needleCache.get(secrets);
  if (!needles) {
    const values = secrets.filter(Boolean).flatMap((secret) => [secret, ...linesOf(secret, MIN_SECRET_LENGTH)]);
    needles = [...new Set(values.flatMap(spellings))];
    needleCache.set(secrets, needles);
  }
  return needles;
}

/** Covers all matches at once, so that nothing is left of secrets that overlap. */
function cover(text: string, needles: string[]): string {
  const spans: [start: number, end: number][] = [];
  for (const needle of needles) {
    for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + 1)) {
      const last = spans.at(-1);
      if (last && last[0] <= at && at < last[1]) last[1] = Math.max(last[1], at + needle.length);
      else spans.push([at, at + needle.length]);
    }
  }
  let covered = "";
  let position = 0;
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    if (start >= position) covered += text.slice(position, start) + MASK;
    position = Math.max(position, end);
  }
  return covered + text.slice(position);
}

function parseObject(text: string): unknown {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Hides the secrets in whole lines of output. A line that was a JSON object stays one. `secrets` must not change. */
export function mask(text: string, secrets: string[]): string {
  if (secrets.length === 0) return text;
  const needles = needlesOf(secrets);
  const masked = cover(text, needles);
  if (masked === text || parseObject(masked)) return masked;
  const original = parseObject(text);
  if (!original) return masked;
  // A match lay in a number or an escape sequence.
  const rewritten = JSON.stringify(original, (_, value: unknown) => {
    if (typeof value === "string") return cover(value, needles);
    if (typeof value === "number") return cover(`${value}`, needles) === `${value}` ? value : MASK;
    if (!value || typeof value !== "object" || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [cover(key, needles), inner]));
  });
  return rewritten + text.slice(text.trimEnd().length);
}
