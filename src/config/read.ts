import parseToml from "@iarna/toml/parse-string.js";
import * as z from "zod";
import { type LazyError, refused } from "../common/errors.ts";
import { readText } from "../common/files.ts";
import { nearest } from "../common/text.ts";
import { parseRunArgs } from "../docker/run-args.ts";
import { settingsSchema } from "./schema.ts";

/** What one file sets, without defaults: section, then key. */
export type Layer = Record<string, Record<string, unknown>>;

const MAX_CHARACTERS = 1_000_000;

const settingsError = (where: string, problem: string, hint: string): LazyError =>
  refused(`${where}: ${problem}`, { code: "settings", hint });

/** The line that sets `path`, or the nearest table above it. */
function lineOf(text: string, path: string[]): number {
  const split = (key: string): string[] => key.split(".").map((part) => part.trim().replace(/^["']|["']$/g, ""));
  let table: string[] = [];
  let best = { line: 1, depth: 0 };
  for (const [index, line] of text.split("\n").entries()) {
    const header = /^\s*\[+([^\]]+)\]/.exec(line)?.[1];
    const key = /^([^#=[]+)=/.exec(line)?.[1];
    if (header) table = split(header);
    const here = header ? table : key ? [...table, ...split(key)] : [];
    const depth = Math.min(here.length, path.length);
    if (depth > best.depth && here.slice(0, depth).every((part, at) => part === path[at])) {
      best = { line: index + 1, depth };
    }
  }
  return best.line;
}

/** The keys that the table at `path` may have. */
function keysAt(path: string[]): string[] {
  type Node = z.core.JSONSchema.BaseSchema;
  const table = path.reduce<Node | undefined>(
    (node, part) => (node?.properties?.[part] ?? node?.additionalProperties) as Node | undefined,
    z.toJSONSchema(settingsSchema, { io: "input" }),
  );
  return Object.keys(table?.properties ?? {});
}

function describeIssue(file: string, text: string, issue: z.core.$ZodIssue): LazyError {
  const table = issue.path.filter((part) => typeof part === "string");
  if (issue.code !== "unrecognized_keys") {
    const problem = `${table.join(".")}: ${issue.message.replace("Invalid input: ", "")}`;
    return settingsError(`${file}, line ${lineOf(text, table)}`, problem, "Correct the value and try again.");
  }
  const key = issue.keys[0] ?? "";
  const home = keysAt([]).find((section) => keysAt([section]).includes(key));
  const hint = home
    ? `${key} belongs under [${home}].`
    : `The nearest known key is ${nearest(key, keysAt(table), 200)}.`;
  const path = [...table, key];
  return settingsError(`${file}, line ${lineOf(text, path)}`, `unknown key ${path.join(".")}`, hint);
}

/** Parses and checks the text of a settings file. `file` names it in errors. */
export function parseLayer(file: string, text: string): Layer {
  if (text.length > MAX_CHARACTERS) throw settingsError(file, "is larger than 1 MB", "Is this the right file?");
  let layer: Layer;
  try {
    // Line ends inside a multi-line command would otherwise reach the shell as carriage returns.
    layer = JSON.parse(JSON.stringify(parseToml(text.replaceAll("\r\n", "\n"))));
  } catch (error) {
    const { line = 0, message } = error as Error & { line?: number };
    const problem = `not valid TOML: ${message.split(/ at row |\n/)[0]}`;
    throw settingsError(
      `${file}, line ${line + 1}`,
      problem,
      "Correct that line. Text needs straight quotes, in UTF-8.",
    );
  }
  const { data, error } = settingsSchema.safeParse(layer);
  if (error) {
    const issue = error.issues.find(({ code }) => code === "unrecognized_keys") ?? error.issues[0];
    throw describeIssue(file, text, issue as z.core.$ZodIssue);
  }
  try {
    parseRunArgs(data.docker.run_args);
  } catch (error) {
    const { message, hint = "" } = (error as LazyError).data;
    throw settingsError(`${file}, line ${lineOf(text, ["docker", "run_args"])}`, message, hint);
  }
  return layer;
}

const parsed = new Map<string, { text: string; layer: Layer }>();

/** A missing file sets nothing. */
export function readLayer(file: string): Layer {
  const text = readText(file) ?? "";
  const known = parsed.get(file);
  if (known?.text === text) return known.layer;
  const layer = parseLayer(file, text);
  parsed.set(file, { text, layer });
  return layer;
}
