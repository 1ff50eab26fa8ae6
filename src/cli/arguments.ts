import { parseArgs } from "node:util";
import { usage } from "../common/errors.ts";
import { nearest } from "../common/text.ts";
import type { Args, Values } from "./command.ts";

/** Every command takes these. */
export const COMMON_ARGS = {
  json: { type: "boolean", description: "Print the result as JSON" },
  help: { type: "boolean", alias: "h", description: "Show this help" },
} as const satisfies Args;

/**
 * Reads a command line by its definition. citty's own parser passes over unknown flags, keeps only the last of repeated
 * ones and takes a message that starts with `--no-` for a flag, so only its help is used.
 */
export function parseArguments(argv: string[], own: Args, name: string): Values<Args & typeof COMMON_ARGS> {
  const all: Args = { ...own, ...COMMON_ARGS };
  const hint = `Run \`lazy ${name} --help\` for its usage.`;
  const flags = Object.entries(all).filter(([, { type }]) => type !== "positional");
  const options = Object.fromEntries(
    flags.map(([flag, arg]) => [
      flag,
      {
        type: arg.type === "boolean" ? ("boolean" as const) : ("string" as const),
        ...("alias" in arg && { short: String(arg.alias) }),
      },
    ]),
  );
  const values: Record<string, string | string[] | boolean | undefined> = {};
  for (const [flag, { type, multiple }] of flags) values[flag] = multiple ? [] : type === "boolean" ? false : undefined;
  const { tokens, positionals } = parseArgs({ args: argv, options, strict: false, tokens: true });
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const arg = Object.hasOwn(options, token.name) ? all[token.name] : undefined;
    if (!arg) {
      const guess = token.name.length > 1 && nearest(token.name, Object.keys(options));
      const asText = /\s/.test(argv[token.index] ?? "") && "Put `--` before a text that starts with a dash.";
      throw usage(`unknown flag ${token.rawName}`, { hint: asText || (guess ? `Did you mean --${guess}?` : hint) });
    }
    // In `-m --wait` the message was forgotten. `--message=--wait` says that on purpose.
    const tookFlag =
      token.inlineValue === false && token.value.startsWith("--") && Object.hasOwn(options, token.value.slice(2));
    if (tookFlag || (arg.type === "boolean") !== (token.value === undefined)) {
      throw usage(`${token.rawName} ${arg.type === "boolean" ? "takes no value" : "needs a value"}`, { hint });
    }
    if (arg.type === "enum" && !arg.options?.includes(token.value ?? "")) {
      throw usage(`${token.rawName} is one of ${arg.options?.join(", ")}`, { hint });
    }
    const earlier = values[token.name];
    if (typeof earlier === "string") throw usage(`${token.rawName} is given twice`, { hint });
    values[token.name] = Array.isArray(earlier) ? [...earlier, token.value ?? ""] : (token.value ?? true);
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
