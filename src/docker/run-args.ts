import { errorData, type LazyError, usage } from "../common/errors.ts";
import { nearest } from "../common/text.ts";
import type { ContainerBody } from "./container-body.ts";
import { RUN_FLAGS } from "./run-flags.ts";
import { cut, type RunContext } from "./run-values.ts";

export interface RunArg {
  /** The long name, such as `--memory`. */
  flag: string;
  value: string;
  /** As the user wrote it. */
  text: string;
}

const LONG_NAMES = new Map(
  Object.entries(RUN_FLAGS).flatMap(([flag, { aliases = [] }]) => [flag, ...aliases].map((name) => [name, flag])),
);

function unknownFlag(name: string): LazyError {
  const [word = name, rest] = name.split(/\s+/);
  if (rest && LONG_NAMES.has(word)) {
    return usage(`run_args: "${name}" holds a flag and its value in one string`, {
      hint: `Write "${word}=...", or two strings.`,
    });
  }
  const similar = name.startsWith("--") ? nearest(name, Object.keys(RUN_FLAGS), 2) : undefined;
  return usage(name.startsWith("-") ? `run_args: ${name} is not supported` : `run_args: "${name}" is not a flag`, {
    hint: similar ? `Did you mean ${similar}?` : `The supported flags are ${Object.keys(RUN_FLAGS).join(", ")}.`,
  });
}

function apply(body: ContainerBody, { flag, value, text }: RunArg, context: RunContext): void {
  try {
    RUN_FLAGS[flag]?.apply(body, value, context);
  } catch (error) {
    throw usage(`run_args: ${text}: ${errorData(error).message}`, { hint: "Write it as `docker run` takes it." });
  }
}

/** The flag's name and attached value: `--memory=1g`, `-m=1g` or `-m1g`. */
function splitWord(word: string): [string, string | undefined] {
  if (!/^-[^-]/.test(word)) return cut(word, "=");
  return [word.slice(0, 2), word.length > 2 ? word.slice(2).replace(/^=/, "") : undefined];
}

/** Reads flags as the docker CLI does, and checks their values. */
export function parseRunArgs(args: string[]): RunArg[] {
  const words = [...args];
  const parsed: RunArg[] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [name, attached] = splitWord(word);
    const flag = LONG_NAMES.get(name);
    if (!flag) throw unknownFlag(name);
    const { boolean, readsFile } = RUN_FLAGS[flag] ?? {};
    if (boolean && attached && !word.startsWith(`${name}=`)) {
      // Short flags run together, as in `-Pp80`.
      words.unshift(name, `-${attached}`);
      continue;
    }
    const value = attached ?? (boolean ? "true" : words.shift());
    if (value === undefined) throw usage(`run_args: ${word} needs a value`, { hint: `Write "${flag}=...".` });
    const arg = { flag, value, text: attached !== undefined || boolean ? word : `${word} ${value}` };
    if (!readsFile) apply({ Image: "", HostConfig: {} }, arg, { env: {}, root: "/" });
    parsed.push(arg);
  }
  return parsed;
}

/** Whether a repository may set this without the user's trust, since it reaches nothing outside the container. */
export function isContained({ flag, value }: RunArg): boolean {
  return RUN_FLAGS[flag]?.contained?.(value) ?? false;
}

/** The platform that the flags ask for, as `linux/amd64` or `linux/arm64`. */
export function platformOf(args: RunArg[]): string | undefined {
  const written = args.findLast(({ flag }) => flag === "--platform")?.value;
  return written && (/amd64|x86_64/.test(written) ? "linux/amd64" : "linux/arm64");
}

/** Adds the flags to `body`; a later one wins over an earlier one, and over what `body` held. */
export function applyRunArgs(body: ContainerBody, args: RunArg[], context: RunContext): { platform?: string } {
  for (const arg of args) apply(body, arg, context);
  return { platform: platformOf(args) };
}
