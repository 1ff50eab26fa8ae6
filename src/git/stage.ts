import type { Env } from "../common/env.ts";
import type { Git } from "./git.ts";

const GITLINK = "160000 ";

/**
 * Stages everything, as `git add --all` does. That command runs `git status` inside each staged repository, under that
 * repository's own settings, and no option stops it. So those are left out, and only their HEAD is read.
 */
export async function stageAll(git: Git, env: Env = {}): Promise<void> {
  const { stdout } = await git.result(["ls-files", "--stage", "-z"], { env });
  // Latin-1 keeps a name's bytes, whatever its encoding.
  const entries = stdout.includes(GITLINK) ? stdout.toString("latin1").split("\0") : [];
  const gitlinks = entries
    .filter((entry) => entry.startsWith(GITLINK))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1));
  const pathspecs = [".", ...gitlinks.map((path) => `:(exclude,literal)${path}`)];
  await git.run(["add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul"], {
    env: { ...env, GIT_LITERAL_PATHSPECS: "0" },
    stdin: Buffer.from(pathspecs.join("\0"), "latin1"),
  });
  if (gitlinks.length === 0) return;
  const stdin = Buffer.from(`${gitlinks.join("\0")}\0`, "latin1");
  await git.run(["update-index", "--remove", "-z", "--stdin"], { env, stdin });
}
