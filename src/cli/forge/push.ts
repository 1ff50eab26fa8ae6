import { failed, refused } from "../../common/errors.ts";
import { keepFirst } from "../../common/text.ts";
import { readGitConfig } from "../../git/config.ts";
import type { Git, ObjectId } from "../../git/git.ts";
import { branchRef, resolveAll, setRefs } from "../../git/refs.ts";

export interface Push {
  remote: string;
  branch: string;
  commit: ObjectId;
  /** The ref that remembers what lazy last pushed. */
  pushedRef: string;
  /** Whether git may ask for a password. */
  canPrompt: boolean;
}

/** The remote that `git push` on the target would use. */
export async function chooseRemote(git: Git, target: string, asked: string | undefined): Promise<string> {
  const [config, listed] = await Promise.all([readGitConfig(git), git.run(["remote"])]);
  const remotes = listed.split("\n").filter(Boolean);
  if (remotes.length === 0)
    throw refused("this repository has no remote", { hint: "Add one with `git remote add origin <url>`." });
  const keys = [`branch.${target}.pushremote`, "remote.pushdefault", `branch.${target}.remote`];
  const usual = [...keys.map((key) => config.get(key)), "origin", remotes.length === 1 ? remotes[0] : undefined];
  const remote = (asked === undefined ? usual : [asked]).find((name) => name && remotes.includes(name));
  if (remote) return remote;
  throw refused(asked === undefined ? "there are several remotes, and no default" : `there is no remote "${asked}"`, {
    hint: `Choose one with --remote: ${remotes.join(", ")}.`,
  });
}

/** Git LFS uploads from a hook, and lazy runs none. */
async function pushLfsObjects(git: Git, { remote, commit }: Push, env: Record<string, string>): Promise<void> {
  const attributes = ["grep", "-q", "-F", "filter=lfs", commit, "--", ":(glob)**/.gitattributes"];
  const { code } = await git.result(attributes, { allow: [1], env: { GIT_LITERAL_PATHSPECS: "0" } });
  if (code === 0 && (await readGitConfig(git)).has("filter.lfs.clean"))
    await git.run(["lfs", "push", remote, commit], { env });
}

/**
 * Pushes one commit to one branch, and returns the link that the remote offers. It replaces history only where the
 * remote still has exactly what lazy pushed last, so a colleague's commits are never overwritten.
 */
export async function pushBranch(git: Git, push: Push): Promise<string | undefined> {
  const { remote, branch, commit, pushedRef, canPrompt } = push;
  const env = { GIT_TERMINAL_PROMPT: canPrompt ? "1" : "0" };
  await pushLfsObjects(git, push, env);
  const ref = branchRef(branch);
  const send = (...flags: string[]): ReturnType<Git["result"]> =>
    git.result(
      [
        "push",
        "--porcelain",
        "--no-follow-tags",
        "--recurse-submodules=no",
        ...flags,
        "--",
        remote,
        `${commit}:${ref}`,
      ],
      { env, allow: [1, 128] },
    );
  const [last] = await resolveAll(git, [pushedRef]);
  let result = await send();
  if (last && result.stdout.includes("[rejected]")) result = await send(`--force-with-lease=${ref}:${last}`);
  if (result.stdout.includes("[rejected]")) {
    throw refused(`${branch} on ${remote} has commits that the task lacks`, {
      hint: `Nothing was pushed. Merge them in the task's worktree, or delete that branch with \`git push ${remote} -d ${branch}\`.`,
    });
  }
  const said = result.stderr.trim().split("\n");
  if (result.code !== 0) throw failed(`${remote} did not take ${branch}`, { details: keepFirst(said) });
  await setRefs(git, { [pushedRef]: commit });
  const links = said.flatMap((line) => /^remote:.*?(https?:\/\/\S+)/.exec(line)?.[1] ?? []);
  return links.find((link) => /pull|merge_request|compare/.test(link)) ?? links[0];
}
