import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText, writeAtomic } from "../../common/files.ts";
import type { Toolchain } from "../../image/toolchains.ts";
import type { Cli } from "../cli.ts";
import { defineCommand } from "../command.ts";

const DOCKERFILE = "Dockerfile.lazy";

/** Without `active`, every setting is a comment, so that the file changes nothing until it is edited. */
function settingsText(toolchains: Toolchain[], active: boolean): string {
  const line = (key: string, value: string, example: string): string =>
    `${active && value ? "" : "# "}${key} = ${JSON.stringify(value || example)}`;
  const commands = (kind: "setup" | "test"): string => toolchains.flatMap((each) => each[kind] ?? []).join(" && ");
  return `# lazy's settings for this project. Your own, for all projects, go in ~/.lazy/config.toml.

[agent]
# claude-code, codex, pi or cursor.
# agent_id = "claude-code"

[docker]
# The default image has git and a browser, and no toolchain.
${line("dockerfile", DOCKERFILE, "")}

[checks]
# Runs once in each task's container.
${line("setup", commands("setup"), "make deps")}
# Runs after each turn, and its result is shown with the turn.
${line("post_turn", commands("test"), "make test")}
# Must pass on the merged result before a task lands.
${line("pre_accept", "", commands("test") || "make test")}
`;
}

async function wantsImage(cli: Cli, toolchains: Toolchain[], yes: boolean): Promise<boolean> {
  if (toolchains.length === 0 || yes || !cli.isInteractive) return toolchains.length > 0 && yes;
  return cli.confirm(
    `Add a ${DOCKERFILE} with ${toolchains.map(({ name }) => name).join(" and ")}, and checks that fit?`,
  );
}

export const init = defineCommand({
  description:
    "Write a short lazy.toml. For Bun, node, Python, Go and Rust it offers an image and checks that fit. lazy also works without it.",
  examples: ["lazy init", "lazy init --yes"],
  args: {
    yes: { type: "boolean", alias: "y", description: `Take the ${DOCKERFILE} and the checks without being asked` },
  },
  async run(cli, { yes }) {
    const { recogniseToolchains, toolchainDockerfile } = await import("../../image/toolchains.ts");
    const { root } = cli.project;
    const toolchains = recogniseToolchains(root);
    const names = toolchains.map(({ name }) => name);
    const present = readText(join(root, "lazy.toml"))?.replaceAll("\r\n", "\n");
    // A file that is still as this command wrote it holds nothing of the user's.
    const isOurs = present === undefined || present === settingsText(toolchains, false);
    const active = isOurs && (await wantsImage(cli, toolchains, yes));
    if (present !== undefined && !active) {
      return cli.result({ written: [], toolchains: names }, "lazy.toml is already there, and was left as it is.");
    }
    const files: Record<string, string> = { "lazy.toml": settingsText(toolchains, active) };
    if (active && !existsSync(join(root, DOCKERFILE))) files[DOCKERFILE] = toolchainDockerfile(toolchains);
    for (const [name, text] of Object.entries(files)) writeAtomic(join(root, name), text, 0o666);
    const written = Object.keys(files);
    const next =
      names.length > 0 && !active
        ? `The default image has no ${names.join(" or ")}. \`lazy init --yes\` adds a ${DOCKERFILE} and checks that fit.`
        : 'Next: `lazy run "Describe a task"`.';
    cli.result({ written, toolchains: names }, `Wrote ${written.join(" and ")}.`, next);
  },
});
