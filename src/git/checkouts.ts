import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { refused } from "../common/errors.ts";
import { readText, unlessMissing } from "../common/files.ts";
import type { Project } from "../config/project.ts";
import { Git } from "./git.ts";
import { branchRef, currentBranch } from "./refs.ts";

/** Ends the name of each worktree's git directory that is lazy's. */
const TASK_ADMIN_DIR = /^lazy-.*-[0-9a-f]{12}$/;

const UNFINISHED = { MERGE_HEAD: "merge", CHERRY_PICK_HEAD: "cherry-pick", REVERT_HEAD: "revert" };

/** The user's own checkouts. Tasks' worktrees are left out unread: what their files say is a task's to write. */
function userCheckouts(project: Project): { path: string; gitDir: string }[] {
  const linked = (unlessMissing(() => readdirSync(join(project.gitDir, "worktrees"))) ?? [])
    .filter((name) => !TASK_ADMIN_DIR.test(name))
    .flatMap((name) => {
      const gitDir = join(project.gitDir, "worktrees", name);
      const dotGit = readText(join(gitDir, "gitdir"))?.trimEnd();
      return dotGit && existsSync(resolve(gitDir, dotGit)) ? [{ path: dirname(resolve(gitDir, dotGit)), gitDir }] : [];
    });
  // In a bare repository the project root is itself a linked worktree, or a folder that only points to it.
  const bare = /^\s*bare\s*=\s*true/im.test(readText(join(project.gitDir, "config")) ?? "");
  const hasMain = !bare && !linked.some(({ path }) => path === project.root);
  return hasMain ? [{ path: project.root, gitDir: project.gitDir }, ...linked] : linked;
}

const isRebasing = (gitDir: string, branch: string): boolean =>
  ["rebase-merge", "rebase-apply"].some(
    (dir) => readText(join(gitDir, dir, "head-name"))?.trim() === branchRef(branch),
  );

/** Git in the user's checkout of `branch`, if there is one, whatever is going on in it. */
export async function findCheckoutOf(project: Project, branch: string): Promise<Git | undefined> {
  for (const { path, gitDir } of userCheckouts(project)) {
    const git = new Git({ cwd: path, gitDir, env: project.env });
    if (isRebasing(gitDir, branch) || (await currentBranch(git)) === branch) return git;
  }
  return undefined;
}

/** As `findCheckoutOf`, but refuses while a rebase or merge is half done on the branch. */
export async function checkoutOf(project: Project, branch: string): Promise<Git | undefined> {
  const git = await findCheckoutOf(project, branch);
  if (!git) return undefined;
  const { cwd, gitDir = "" } = git.place;
  const step = isRebasing(gitDir, branch)
    ? "rebase"
    : Object.entries(UNFINISHED).find(([file]) => existsSync(join(gitDir, file)))?.[1];
  if (!step) return git;
  throw refused(`${branch} is in the middle of a ${step} in ${cwd}`, {
    hint: `Nothing was changed. Finish it, or run \`git ${step} --abort\` there, and try again.`,
  });
}
