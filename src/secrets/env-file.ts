import { type LazyError, refused } from "../common/errors.ts";

const IGNORED = /^\s*(#|$)/;
const ASSIGNMENT = /^\s*(?:export\s+)?([A-Za-z_]\w*)\s*=/;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\", $: "$" };

function decode(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw refused(`${source} is not UTF-8 text`, { hint: "Save it as UTF-8 and try again." });
  }
}

/** Where the quote that opens `text` at `start` closes, or -1. */
function closingQuote(text: string, start: number): number {
  const quote = text[start];
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === quote) return at;
    if (quote === '"' && text[at] === "\\") at++;
  }
  return -1;
}

/**
 * Reads `NAME=value` lines. `util.parseEnv` would pass over a line that it cannot read and cut a password at its `#`,
 * both without a word. Errors give the line's number only, since its text may be a secret.
 */
export function parseEnvFile(bytes: Uint8Array, source: string): Map<string, string> {
  const text = decode(bytes, source).replace(/\r\n?/g, "\n");
  const lineEnd = (from: number): number => {
    const end = text.indexOf("\n", from);
    return end < 0 ? text.length : end;
  };
  const fault = (at: number, what: string, hint: string): LazyError =>
    refused(`${source}, line ${text.slice(0, at).split("\n").length}: ${what}`, { hint: `Nothing was set. ${hint}` });

  const variables = new Map<string, string>();
  for (let at = 0; at < text.length; at = lineEnd(at) + 1) {
    const line = text.slice(at, lineEnd(at));
    if (IGNORED.test(line)) continue;
    const [prefix, name] = ASSIGNMENT.exec(line) ?? [];
    if (!prefix || !name) {
      throw fault(
        at,
        "expected NAME=value",
        "A name has letters, digits and _. Put a value of several lines in quotes.",
      );
    }
    const rest = line.slice(prefix.length);
    if (!/^\s*["']/.test(rest)) {
      variables.set(name, rest.replace(/\s#.*/s, "").trim());
      continue;
    }
    const open = at + line.length - rest.trimStart().length;
    at = closingQuote(text, open);
    if (at < 0) throw fault(open, `the quote after ${name}= is never closed`, "Close it.");
    if (!IGNORED.test(text.slice(at + 1, lineEnd(at)))) {
      throw fault(open, `text follows the closing quote of ${name}`, 'Within double quotes, write a quote as \\".');
    }
    const quoted = text.slice(open + 1, at);
    variables.set(
      name,
      text[open] === "'" ? quoted : quoted.replace(/\\(.)/g, (whole, char) => ESCAPES[char] ?? whole),
    );
  }
  return variables;
}
