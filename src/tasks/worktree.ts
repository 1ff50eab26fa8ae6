import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { refused } from "../common/errors.ts";
import { readText } from "../common/files.ts";
import { keepFirst } from "../common/text.ts";
import { PROJECT_MARKER, type Project, SANDBOX_HOME } from "../config/project.ts";
import { findCheckoutOf } from "../git/checkouts.ts";
import type { ObjectId } from "../git/git.ts";
import { branchRef, resolveAll } from "../git/refs.ts";
import { copyIncluded } from "../git/worktree-include.ts";
import { QUARANTINE_EXCLUDES } from "../guard/guards.ts";
import { openWorktree } from "../guard/handle.ts";
import { REFTABLE_STUB } from "../guard/head.ts";
import { pointerContents } from "../guard/pointers.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { populateSubmodules } from "./submodules.ts";
import { hasWorktree, treeOf } from "./tree.ts";

/** Has git ignore lazy's own folders, without touching the user's `.gitignore`. */
function ignore(project: Project, patterns: string[]): void {
  const file = join(project.gitDir, "info", "exclude");
  const lines = readText(file)?.split(/\r?\n/) ?? [];
  const missing = patterns.filter((pattern) => !lines.includes(pattern));
  if (missing.length === 0) return;
  mkdirSync(join(project.gitDir, "info"), { recursive: true });
  appendFileSync(file, `\n# lazy\n${missing.join("\n")}\n`);
}

export function targetGone(task: Task): Error {
  return refused(`${task.target}, the target of ${task.code}, does not exist`, {
    hint: `Bring it back with \`git branch ${task.target} <commit>\`, or run \`lazy close ${task.code}\`.`,
  });
}

/** The tip of the task's branch, which is made from its target at first, and from what was recorded if it is lost. */
export async function ensureBranch(core: Core, id: string): Promise<ObjectId> {
  const { store, git } = core;
  const task = store.tasks.get(id);
  const parent = task.head ? null : task.parent;
  if (parent) await core.locks.branch.run(parent, () => ensureBranch(core, parent));
  const [existing, target] = await resolveAll(git, [branchRef(task.branch), branchRef(task.target)]);
  if (existing && task.head) return existing;
  const tip = task.head ?? task.start ?? target;
  if (!tip) throw targetGone(task);
  if (!task.head) store.tasks.update(id, { start: tip });
  if (existing !== tip) await git.run(["update-ref", "-m", "lazy: start", branchRef(task.branch), tip, ""]);
  store.tasks.update(id, { head: tip });
  return tip;
}

/** Moves away a folder in the worktree's place that git does not know, since nobody can tell what is unsaved in it. */
export function setAside({ project, store }: Core, task: Task): void {
  const { path } = treeOf(project, task);
  if (!existsSync(path)) return;
  const aside = `${path}.found-${Date.now()}`;
  renameSync(path, aside);
  if (task.worktree)
    store.turns.addNotice(task.id, `The worktree had lost its git directory. Its files are now in ${aside}.`);
}

/** Recording would move the branch under the user's files. */
async function assertBranchFree(project: Project, { code, branch }: Task): Promise<void> {
  const checkout = await findCheckoutOf(project, branch);
  if (!checkout) return;
  throw refused(`${branch} is checked out in ${checkout.place.cwd}, so ${code} cannot have a worktree on it`, {
    hint: "Switch to another branch there, and try again.",
  });
}

/** In a worktree's git directory, until the next recording: its files lack what only the container has committed. */
export const FILES_BEHIND = "lazy-files-behind";

/**
 * Gives the task a worktree unless it has one. It returns as soon as there is a folder to mount; the files are there
 * once `checkout` resolves. It writes git's own files itself, which needs none of the repository's locks.
 */
export async function ensureWorktree(core: Core, id: string): Promise<{ checkout: Promise<void> }> {
  const { project, store } = core;
  const task = store.tasks.get(id);
  if (hasWorktree(project, task)) return { checkout: Promise.resolve() };
  if (task.worktree || task.saved) await assertBranchFree(project, task);
  const tip = await core.locks.branch.run(id, () => ensureBranch(core, id));
  const tree = treeOf(project, task);
  // A checkout that a crash cut short has its git directory, and never had anybody's work in it.
  if (!task.worktree && existsSync(tree.adminDir)) rmSync(tree.path, { recursive: true, force: true });
  setAside(core, task);
  if (task.worktree) store.turns.addNotice(id, "The worktree was gone, so lazy made it again from the task's branch.");
  store.tasks.update(id, { worktree: null, prepared: null });
  rmSync(tree.adminDir, { recursive: true, force: true });
  for (const dir of [tree.adminDir, tree.path]) mkdirSync(dir, { recursive: true });
  const { dotGit, commondir, gitdir } = pointerContents(tree);
  // The lock keeps `git worktree prune` away, also while the home's disk is not mounted.
  const files = { locked: "a task of lazy's\n", gitdir, commondir, HEAD: `ref: ${branchRef(task.branch)}\n` };
  const isReftable = existsSync(join(project.gitDir, "reftable"));
  if (isReftable) for (const dir of ["reftable", "refs"]) mkdirSync(join(tree.adminDir, dir));
  const stubs = isReftable ? { HEAD: REFTABLE_STUB, "reftable/tables.list": "", "refs/heads": "" } : {};
  for (const [name, content] of Object.entries({ ...files, ...stubs }))
    writeFileSync(join(tree.adminDir, name), content);
  if (task.unrecorded) writeFileSync(join(tree.adminDir, FILES_BEHIND), "");
  writeFileSync(join(tree.path, ".git"), dotGit);
  writeFileSync(join(project.worktreesDir, PROJECT_MARKER), project.root);
  ignore(project, ["/.lazy/", `/${SANDBOX_HOME}/`, ...QUARANTINE_EXCLUDES]);
  const fill = async (): Promise<void> => {
    const git = await openWorktree(tree);
    if (isReftable) await git.run(["symbolic-ref", "HEAD", branchRef(task.branch)]);
    const env = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "checkout.workers", GIT_CONFIG_VALUE_0: "0" };
    await git.run(["read-tree", "--reset", "-u", tip], { env });
    await populateSubmodules(tree, tip);
    // The builder sees tracked files only.
    const { skipped } = task.kind === "builder" ? { skipped: [] } : await copyIncluded(project, git);
    if (skipped.length > 0) {
      const files = keepFirst(skipped, 5).join(", ");
      store.turns.addNotice(
        id,
        `.worktreeinclude matches files that git does not ignore, so lazy did not copy them: ${files}.`,
      );
    }
    store.tasks.update(id, { worktree: tree.path });
  };
  const checkout = fill();
  // Whoever awaits it gets the error; until then it must not count as unhandled.
  checkout.catch(() => {});
  return { checkout };
}
