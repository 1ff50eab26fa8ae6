import { join } from "node:path";
import * as z from "zod";
import { GROUPS } from "../../src/cli/commands.ts";
import { settingsSchema } from "../../src/config/schema.ts";

export const DOCS = join(import.meta.dir, "..", "..", "docs");

const NOTICE = "<!-- Generated from the code by `bun run docs`. -->";

/** Outside code spans, `<task>` would be taken for a tag. */
const prose = (text) => text.replace(/(`[^`]*`)|</g, (_, code) => code ?? "&lt;");

function table(head, rows) {
  const line = (cells) => `| ${cells.map((cell) => prose(cell).replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

function spelling([name, arg]) {
  const dots = arg.multiple ? "..." : "";
  if (arg.type === "positional") return arg.required === false ? `[${name}${dots}]` : `<${name}>${dots}`;
  const value = arg.type === "boolean" ? "" : ` <${arg.options?.join("|") ?? arg.valueHint ?? name}>${dots}`;
  return `${arg.alias ? `-${arg.alias}, ` : ""}--${name}${value}`;
}

function commandSections(path, command) {
  if (command.hidden) return [];
  const args = Object.entries(command.args);
  const positionals = args.filter(([, { type }]) => type === "positional").map(spelling);
  const rows = args.map((entry) => [`\`${spelling(entry)}\``, entry[1].description ?? ""]);
  return [
    `${"#".repeat(path.length + 1)} \`${[...path, ...positionals].join(" ")}\``,
    prose(command.description),
    ...(rows.length > 0 ? [table(["Argument", "Meaning"], rows)] : []),
    ...(command.run ? [["```sh", ...command.examples, "```"].join("\n")] : []),
    ...Object.entries(command.subcommands ?? {}).flatMap(([name, each]) => commandSections([...path, name], each)),
  ];
}

async function commandsPage() {
  const sections = [
    "# Commands",
    NOTICE,
    [
      "- `<task>` is a task's code, or a prefix of its id.",
      "- Results go to stdout, and progress and errors to stderr. Every command takes `--json` and `--help`.",
      "- The exit code is 0 when done, 1 when failed or refused, and 2 for wrong usage.",
      "- Without a terminal nothing prompts: the error names the flag to add. A text of `-` reads stdin.",
    ].join("\n"),
  ];
  for (const [title, group] of Object.entries(GROUPS)) {
    sections.push(`## ${title}`);
    for (const [name, load] of Object.entries(group)) sections.push(...commandSections(["lazy", name], await load()));
  }
  return sections;
}

function settingsSection([name, section]) {
  const keys = section.properties ?? section.additionalProperties.properties;
  const rows = Object.entries(keys).map(([key, { type, enum: choices, default: preset, description = "" }]) => [
    `\`${key}\``,
    choices?.map((choice) => `\`"${choice}"\``).join(", ") ?? (type === "array" ? "list of strings" : type),
    preset === undefined ? "" : `\`${JSON.stringify(preset)}\``,
    description,
  ]);
  return [
    `## \`[${section.properties ? name : `${name}.<name>`}]\``,
    table(["Key", "Value", "Default", "Meaning"], rows),
  ];
}

function settingsPage() {
  return [
    "# Settings",
    NOTICE,
    [
      "Your own `~/.lazy/config.toml` (in `$LAZY_HOME`, if that is set) and the project root's `lazy.toml` take the same keys.",
      "The project's value wins, except that `run_args` and `protected` are joined. An unknown key is an error.",
    ].join("\n"),
    [
      "A repository's `lazy.toml` is someone else's text. What acts only inside the container works at once: the agent and",
      "model, checks, the Dockerfile, protected paths, tighter limits and some `run_args`. Anything else waits until you have",
      "agreed to it, at a prompt or with `lazy trust`, and again when it changes.",
    ].join("\n"),
    ...Object.entries(z.toJSONSchema(settingsSchema, { io: "input" }).properties).flatMap(settingsSection),
  ];
}

/** The reference pages, by file name. */
export async function referencePages() {
  const join = (sections) => `${sections.join("\n\n")}\n`;
  return { "commands.md": join(await commandsPage()), "settings.md": join(settingsPage()) };
}

if (import.meta.main) {
  for (const [name, text] of Object.entries(await referencePages())) await Bun.write(join(DOCS, name), text);
}
