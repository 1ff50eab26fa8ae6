import { readGitConfig } from "../../git/config.ts";
import { Git } from "../../git/git.ts";
import { userIdentity } from "../../git/identity.ts";
import { type Check, error, ok, warning } from "../check.ts";

export const repository: Check = {
  name: "repository",
  async run({ project, noRepository }, signal) {
    if (noRepository) {
      const report = noRepository.code === "no-repository" ? warning : error;
      return report(noRepository.message, noRepository.hint ?? "Change to your project's folder.");
    }
    const { root, env } = project;
    const git = new Git({ cwd: root, env });
    const [head, config] = await Promise.all([
      git.result(["rev-parse", "--verify", "--quiet", "HEAD"], { allow: [1], signal }),
      readGitConfig(git),
    ]);
    if (head.code !== 0) return warning(`${root} has no commit yet`, "Make a first commit: tasks start from one.");
    if (userIdentity(config, env)) return ok(root);
    return warning(
      "git does not know who you are, which `lazy accept` needs",
      'Run `git config --global user.name "Your Name"` and `git config --global user.email you@example.com`.',
    );
  },
};
