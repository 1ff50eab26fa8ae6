import type { ArgDef } from "citty";
import type { Cli } from "./cli.ts";

/** With `multiple`, a flag may be repeated, and a positional takes all that remain. */
export type Arg = ArgDef & { multiple?: true };
export type Args = Record<string, Arg>;

type Value<A extends Arg> = A extends { multiple: true }
  ? string[]
  : A extends { type: "boolean" }
    ? boolean
    : A extends { required: true } | { type: "positional"; required?: true }
      ? string
      : string | undefined;

export type Values<A extends Args> = { [Name in keyof A]: Value<A[Name]> };

export interface Command<A extends Args = Args> {
  /** The first sentence is its line in the list of commands. */
  description: string;
  examples: string[];
  args: A;
  /** Left out of help and completion. */
  hidden?: true;
  /** A word that looks like a flag, and is none of its own, is a positional. */
  flagsAreText?: true;
  subcommands?: Record<string, Command>;
  /** Returns the exit code, if that is not 0. */
  run?(cli: Cli, args: Values<A>): Promise<number | undefined> | Promise<void> | number | void;
}

/** Commands by name. Each is loaded only when it is run, so that none pays for another's imports. */
export type CommandGroup = Record<string, () => Promise<Command>>;

export function defineCommand<const A extends Args>(command: Command<A>): Command {
  return command as unknown as Command;
}

export const TASK_ARG = { type: "positional", description: "A task's code, or a prefix of its id" } as const;
