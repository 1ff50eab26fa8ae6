import { existsSync } from "node:fs";
import { join } from "node:path";
import { loadSettings, resolveProfile } from "../../config/settings.ts";
import { applyRunArgs, parseRunArgs } from "../../docker/run-args.ts";
import { inputFiles } from "../../image/custom-recipe.ts";
import { type Check, ok, warning } from "../check.ts";

export const settings: Check = {
  name: "settings",
  async run({ project, noRepository }) {
    const loaded = loadSettings(project);
    const { run_args, build_inputs } = loaded.docker;
    resolveProfile(loaded, { agent: loaded.agent.agent_id });
    if (!noRepository) applyRunArgs({ Image: "", HostConfig: {} }, parseRunArgs(run_args), project);
    const unmatched = noRepository ? [] : build_inputs.filter((entry) => inputFiles(project.root, entry).length === 0);
    if (unmatched.length > 0) {
      return warning(`build_inputs match no file: ${unmatched.join(", ")}`, "Give paths relative to the project root.");
    }
    const files = [join(project.home, "config.toml"), join(project.root, "lazy.toml")].filter((file) =>
      existsSync(file),
    );
    return ok(files.join(", ") || "the defaults");
  },
};
