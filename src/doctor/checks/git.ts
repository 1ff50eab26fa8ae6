import { Git } from "../../git/git.ts";
import { type Check, error, ok } from "../check.ts";

/** The first with `merge-tree --write-tree`. */
const OLDEST = "2.38.0";

export const git: Check = {
  name: "git",
  async run({ project }, signal) {
    const said = await new Git({ cwd: "/", env: project.env }).run(["--version"], { signal });
    const version = /\d+\.\d+\.\d+/.exec(said)?.[0] ?? "0.0.0";
    return Bun.semver.order(version, OLDEST) >= 0
      ? ok(said)
      : error(`${said} is too old`, "Install git 2.38 or later.");
  },
};
