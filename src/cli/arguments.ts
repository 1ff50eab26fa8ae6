import { usage } from "../common/errors.ts";
import { nearest } from "../common/text.ts";
import type { Arg, Args, Values } from "./command.ts";

/** Every command takes these. */
export const COMMON_ARGS = {
  json: { type: "boolean", description: "Print the result as JSON" },
  help: { type: "boolean", alias: "h", description: "Show this help" },
} as const satisfies Args;

/** No flag looks like these: a lone dash, a list's first item, or the rule that opens a Markdown file. */
const DASHED_TEXT = /^(-$|-+\s)/;

/** The flags in one word, each with the value that is joined to it: `--name=value`, `-mvalue`, or several as in `-ay`. */
function* flagsIn(word: string, flags: Map<string, [string, Arg]>): Generator<[spelling: string, joined?: string]> {
  if (word.startsWith("--")) {
    const equals = word.indexOf("=", 3);
    yield equals < 0 ? [word] : [word.slice(0, equals), word.slice(equals + 1)];
    return;
  }
  for (let at = 1; at < word.length; at++) {
    const spelling = `-${word[at]}`;
    const takesRest = flags.get(spelling)?.[1].type !== "boolean" && at + 1 < word.length;
    yield takesRest ? [spelling, word.slice(at + 1)] : [spelling];
    if (takesRest) return;
  }
}

/**
 * Reads a command line by its definition. citty's own parser passes over unknown flags, keeps only the last of repeated
 * ones and takes a message that starts with `--no-` for a flag, so only its help is used. Node's would add a tenth to
 * the time of a quick command, since node:util is slow to load.
 */
export function parseArguments(argv: string[], own: Args, name: string): Values<Args & typeof COMMON_ARGS> {
  const all: Args = { ...own, ...COMMON_ARGS };
  const hint = `Run \`lazy ${name} --help\` for its usage.`;
  const values: Record<string, string | string[] | boolean | undefined> = {};
  const flags = new Map<string, [string, Arg]>();
  for (const [key, arg] of Object.entries(all)) {
    if (arg.type === "positional") continue;
    values[key] = arg.multiple ? [] : arg.type === "boolean" ? false : undefined;
    flags.set(`--${key}`, [key, arg]);
    if ("alias" in arg) flags.set(`-${arg.alias}`, [key, arg]);
  }
  const positionals: string[] = [];
  const words = argv.values();
  const nextValue = (): string | undefined => {
    const { value } = words.next();
    // In `-m --wait` the message was forgotten. `--message=--wait` says that on purpose.
    return value?.startsWith("--") && flags.has(value) ? undefined : value;
  };
  for (const word of words) {
    if (word === "--") positionals.push(...words);
    else if (!word.startsWith("-") || DASHED_TEXT.test(word)) positionals.push(word);
    else {
      for (const [spelling, joined] of flagsIn(word, flags)) {
        const [key, arg] = flags.get(spelling) ?? [];
        if (!key || !arg) {
          const guess = spelling.startsWith("--") && nearest(spelling.slice(2), Object.keys(values));
          const asText = /\s/.test(word) && "Put `--` before a text that starts with a dash.";
          throw usage(`unknown flag ${spelling}`, { hint: asText || (guess ? `Did you mean --${guess}?` : hint) });
        }
        const value = joined ?? (arg.type === "boolean" ? undefined : nextValue());
        if ((arg.type === "boolean") !== (value === undefined))
          throw usage(`${spelling} ${arg.type === "boolean" ? "takes no value" : "needs a value"}`, { hint });
        if (arg.type === "enum" && !arg.options?.includes(value ?? ""))
          throw usage(`${spelling} is one of ${arg.options?.join(", ")}`, { hint });
        const earlier = values[key];
        if (typeof earlier === "string") throw usage(`${spelling} is given twice`, { hint });
        values[key] = Array.isArray(earlier) ? [...earlier, value ?? ""] : (value ?? true);
      }
    }
  }
  if (values.help) return values as never;
  for (const [key, { type, multiple, required }] of Object.entries(all)) {
    const isPositional = type === "positional";
    if (isPositional) values[key] = multiple ? positionals.splice(0) : positionals.shift();
    const isMissing = multiple ? (values[key] as string[]).length === 0 : values[key] === undefined;
    if (isMissing && (required ?? isPositional))
      throw usage(`${isPositional ? `<${key}>` : `--${key}`} is missing`, { hint });
  }
  if (positionals.length > 0)
    throw usage(`unexpected argument "${positionals[0]}"`, {
      hint: `Put quotes around a text of several words. ${hint}`,
    });
  return values as never;
}

/** Rewrites a command line so that all but the command's own flags comes after `--`. */
export function flagsAsText(argv: string[], own: Args): string[] {
  const all: Args = { ...own, ...COMMON_ARGS };
  const flags: string[] = [];
  const text: string[] = [];
  const words = argv.values();
  for (const word of words) {
    const [, name = "", equals] = /^--([\w-]+)(=|$)/.exec(word) ?? [];
    const type = Object.hasOwn(all, name) ? all[name]?.type : undefined;
    if (word === "--") text.push(...words);
    else if (word === "-h" || (type && type !== "positional")) flags.push(word);
    else text.push(word);
    if (type === "string" && !equals) flags.push(words.next().value ?? "");
  }
  return [...flags, "--", ...text];
}

export function numberFlag(flag: string, text: string | undefined): number | undefined {
  if (text === undefined || /^\d+(\.\d+)?$/.test(text)) return text === undefined ? undefined : Number(text);
  throw usage(`--${flag} needs a number, not "${text}"`);
}
