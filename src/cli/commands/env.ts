import { resolve } from "node:path";
import { errorCode, refused, usage } from "../../common/errors.ts";
import { count, firstLine, keepFirst, printable } from "../../common/text.ts";
import { parseEnvFile } from "../../secrets/env-file.ts";
import { MIN_SECRET_LENGTH } from "../../secrets/mask.ts";
import {
  assertVariableName,
  listVariables,
  type Scope,
  setVariables,
  unsetVariable,
  type Variable,
  whyReserved,
} from "../../secrets/variables.ts";
import { askSecret } from "../ask-secret.ts";
import type { Cli } from "../cli.ts";
import { defineCommand } from "../command.ts";
import { isTerminal, STDIN } from "../output.ts";

const MAX_FILE_BYTES = 1 << 20;
const TASK_FLAG = { type: "string", description: "One task, in place of all the project's tasks" } as const;

async function scopeOf(cli: Cli, name: string | undefined): Promise<{ scope: Scope; whom: string }> {
  if (name === undefined) return { scope: null, whom: "all tasks" };
  const { id, code } = (await cli.reader()).store.tasks.resolve(name);
  return { scope: id, whom: code };
}

/** Streams it, since it may be a pipe from a password manager. */
async function readEnvFile(cli: Cli, path: string): Promise<Map<string, string>> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === "-" ? Bun.stdin : Bun.file(resolve(cli.cwd, path))).stream()) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_FILE_BYTES) break;
    }
  } catch (error) {
    throw refused(`cannot read ${path} (${errorCode(error)})`, { hint: "Give --file the path of an env file." });
  }
  if (size > MAX_FILE_BYTES) throw refused(`${path} is larger than 1 MB, the limit for an env file`);
  const variables = parseEnvFile(Buffer.concat(chunks), path === "-" ? "stdin" : path);
  for (const name of variables.keys()) {
    const reason = whyReserved(name);
    if (reason && variables.delete(name)) cli.note(`Left out ${name}: ${reason}.`);
  }
  if (variables.size === 0) throw refused(`${path} has no variable to set`, { hint: "Write one NAME=value a line." });
  return variables;
}

const set = defineCommand({
  description: "Set variables. For a NAME alone, the value comes from a hidden prompt or stdin, and is a secret.",
  examples: ["lazy env set NODE_ENV=test", "lazy env set NPM_TOKEN", "lazy env set --file .env.test --task fix"],
  args: {
    variables: { type: "positional", required: false, multiple: true, description: "NAME=value, or NAME" },
    file: { type: "string", description: "An env file, or - for stdin" },
    secret: { type: "boolean", description: "Mask the values in output, and refuse to land them" },
    task: TASK_FLAG,
  },
  async run(cli, { variables, file, secret, task }) {
    if (variables.length === 0 && file === undefined) {
      throw usage("there is nothing to set", { hint: "Give NAME=value, or --file." });
    }
    const given = variables.map((word) => word.split(/=(.*)/s) as [name: string, value?: string]);
    const fromStdin = given.filter(([, value]) => value === undefined).length + Number(file === "-");
    if (fromStdin > 1 && !isTerminal(STDIN)) {
      throw usage("stdin can give only one value", { hint: "Write NAME=value, with no space, or use --file." });
    }
    for (const [name] of given) assertVariableName(name);
    const { scope, whom } = await scopeOf(cli, task);
    const values = file === undefined ? new Map<string, string>() : await readEnvFile(cli, file);
    for (const [name, value] of given) values.set(name, value ?? (await askSecret(cli, name)));
    // What was kept off the command line must not show in `env list` either. A short value cannot be masked.
    const hidden = new Set(given.filter(([, value]) => value === undefined).map(([name]) => name));
    const entries = [...values].map(([name, value]) => ({
      name,
      value,
      secret: secret || (hidden.has(name) && value.trim().length >= MIN_SECRET_LENGTH),
    }));
    const stored = await setVariables(cli.project, scope, entries);
    const names = keepFirst(stored.map((each) => each.name + (each.secret ? " (secret)" : ""))).join(", ");
    cli.result(stored, `Set ${names} for ${whom}.`, "This takes effect with the next turn.");
  },
});

function shownValue({ value }: Variable): string {
  if (value === null) return "(secret)";
  const lines = value.trimEnd().split("\n").length;
  return printable(lines > 1 ? `${firstLine(value)} (${count(lines, "line")})` : value.trimEnd());
}

const list = defineCommand({
  description: "List the project's variables, or all that one task gets. It never shows a secret.",
  examples: ["lazy env list", "lazy env list --task fix"],
  args: { task: TASK_FLAG },
  async run(cli, { task }) {
    const { scope, whom } = await scopeOf(cli, task);
    const variables = await listVariables(cli.project, scope);
    const lines = variables.map(
      (each) => `${each.name}=${shownValue(each)}${each.scope === "task" ? cli.paint.dim(`  (only ${whom})`) : ""}`,
    );
    cli.result(variables, lines.join("\n"), lines.length > 0 ? undefined : "No variables. `lazy env set` adds some.");
  },
});

const unset = defineCommand({
  description: "Remove variables.",
  examples: ["lazy env unset NPM_TOKEN", "lazy env unset NODE_ENV --task fix"],
  args: { names: { type: "positional", multiple: true, description: "Their names" }, task: TASK_FLAG },
  async run(cli, { names, task }) {
    for (const name of names) assertVariableName(name);
    const { scope, whom } = await scopeOf(cli, task);
    const results: { name: string; removed: boolean }[] = [];
    for (const name of names) results.push({ name, removed: await unsetVariable(cli.project, scope, name) });
    const lines = results.map(
      ({ name, removed }) => `${name} ${removed ? "is no longer" : "was not"} set for ${whom}.`,
    );
    cli.result(results, lines.join("\n"));
  },
});

export const env = defineCommand({
  description: "Give tasks environment variables. Agents, checks and shells get them.",
  examples: ["lazy env set NODE_ENV=test", "lazy env set NPM_TOKEN", "lazy env list"],
  args: {},
  subcommands: { set, list, unset },
});
