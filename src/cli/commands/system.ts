import { join } from "node:path";
import { refused } from "../../common/errors.ts";
import { readText, writeAtomic } from "../../common/files.ts";
import { printable } from "../../common/text.ts";
import { findPlace } from "../../config/place.ts";
import { defineCommand } from "../command.ts";
import { interruption } from "../interrupt.ts";

const build = defineCommand({
  description:
    "Build the image of task containers now, showing all output. Launches build it by themselves when needed.",
  examples: ["lazy system build", "lazy system build --no-cache --agent codex"],
  args: {
    "no-cache": { type: "boolean", description: "Build from scratch, and pull base images again" },
    agent: { type: "string", valueHint: "name", description: "The agent to build it for. Default: the project's" },
  },
  async run(cli, args) {
    const [{ loadSettings }, { connectEngine }, { ensureImage }, { installOf }] = await Promise.all([
      import("../../config/settings.ts"),
      import("../../docker/engine.ts"),
      import("../../image/ensure.ts"),
      import("../../image/install.ts"),
    ]);
    const { project } = findPlace(cli.cwd, cli.env);
    const settings = loadSettings(project);
    const image = await ensureImage({
      install: installOf(settings, args.agent),
      engine: await connectEngine(cli.env),
      project,
      settings,
      rebuild: args["no-cache"] ? "scratch" : "cached",
      progress: (line) => cli.note(line),
      verbose: true,
      signal: interruption(),
    });
    cli.result(image, `Built ${image.name}.`, "Tasks move to it at their next turn.");
  },
});

const exportDockerfile = defineCommand({
  description: "Write the default image's Dockerfile to Dockerfile.lazy.",
  examples: ["lazy system export-dockerfile --stdout"],
  args: {
    stdout: { type: "boolean", description: "Print it, and write no file" },
    force: { type: "boolean", description: "Replace a Dockerfile.lazy that is there" },
  },
  async run(cli, { stdout, force }) {
    const { RUNNER_DOCKERFILE: dockerfile } = await import("../../image/runner-recipe.ts");
    if (stdout) return cli.result({ dockerfile }, dockerfile.trimEnd());
    const path = join(findPlace(cli.cwd, cli.env).project.root, "Dockerfile.lazy");
    if (!force && (readText(path) ?? dockerfile) !== dockerfile) {
      throw refused(`${path} exists`, { hint: "Add --force to replace it, or --stdout to print the Dockerfile." });
    }
    writeAtomic(path, dockerfile, 0o666);
    const next = 'To use it, set `dockerfile = "Dockerfile.lazy"` under [docker] in lazy.toml.';
    cli.result({ path }, `Wrote ${printable(path)}.`, next);
  },
});

export const system = defineCommand({
  description: "Build the image of task containers, or see what it is made from.",
  examples: ["lazy system build", "lazy system export-dockerfile --stdout"],
  args: {},
  subcommands: { build, "export-dockerfile": exportDockerfile },
});
