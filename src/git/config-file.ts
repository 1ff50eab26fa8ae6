/** One setting of a config file. The key is as git lists it; a key without `=` has the value "true". */
export type ConfigEntry = [key: string, value: string];

const BLANK = /(?:[ \t\r\n]|[#;][^\n]*)*/y;
const SECTION = /\[([A-Za-z0-9.-]+)(?:[ \t\r]+"((?:[^"\\\n]|\\[^\n])*)")?\]/y;
const SETTING =
  /([A-Za-z][A-Za-z0-9-]*)[ \t]*(?:(?=\n)|=((?:[^"\\\n#;]|\\[\\"ntb\n]|"(?:[^"\\\n]|\\[\\"ntb\n])*")*)(?=[\n#;]))/y;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b", "\n": "" };

function unquote(raw: string): string {
  let value = "";
  let spaces = "";
  let quoted = false;
  for (const [piece] of raw.matchAll(/\\.|./gs)) {
    if (!quoted && /^[ \t\r]$/.test(piece)) {
      if (value) spaces += piece;
      continue;
    }
    value += spaces;
    spaces = "";
    if (piece === '"') quoted = !quoted;
    else value += piece.length === 1 ? piece : (ESCAPES[piece.slice(1)] ?? piece.slice(1));
  }
  return value;
}

/** Reads one git config file without running git or following includes; undefined if git would reject it. */
export function parseConfigFile(content: Uint8Array): ConfigEntry[] | undefined {
  const text = `${new TextDecoder().decode(content).replaceAll("\r\n", "\n")}\n\n`;
  const entries: ConfigEntry[] = [];
  let position = 0;
  let section = "";
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const match = pattern.exec(text);
    if (match) position = pattern.lastIndex;
    return match;
  };
  for (take(BLANK); position < text.length; take(BLANK)) {
    const [, name, subsection] = take(SECTION) ?? [];
    if (name) {
      section = `${name.toLowerCase()}.${subsection === undefined ? "" : `${subsection.replace(/\\(.)/gs, "$1")}.`}`;
      continue;
    }
    const [, key, value] = take(SETTING) ?? [];
    if (!key) return undefined;
    entries.push([section + key.toLowerCase(), value === undefined ? "true" : unquote(value)]);
  }
  return entries;
}

/** The text of a config file that holds exactly `entries`. */
export function formatConfigFile(entries: ConfigEntry[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  let text = "";
  let current = "";
  for (const [key, value] of entries) {
    const [first, last] = [key.indexOf("."), key.lastIndexOf(".")];
    const header = `[${key.slice(0, first)}${first < last ? ` ${quote(key.slice(first + 1, last))}` : ""}]\n`;
    if (header !== current) text += header;
    current = header;
    text += `\t${key.slice(last + 1)} = ${/^[\w./:+*@-]+$/.test(value) ? value : quote(value)}\n`;
  }
  return text;
}
