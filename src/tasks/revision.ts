import { readGitConfig } from "../git/config.ts";
import type { Git, ObjectId } from "../git/git.ts";
import { identityEnv, userIdentity } from "../git/identity.ts";
import { mergeTrees } from "../git/merge.ts";
import { branchRef, commitTree, resolveAll } from "../git/refs.ts";
import { snapshotEdits } from "../guard/edits.ts";
import { openWorktree } from "../guard/handle.ts";
import type { Standing, Task } from "../store/tasks.ts";
import type { Reader } from "./core.ts";
import { mayHoldEdits, treeOf } from "./tree.ts";

/** A commit that is the same whenever it is made from the same things, since its date is its first parent's. */
async function repeatableCommit(git: Git, tree: string, parents: ObjectId[], message: string): Promise<ObjectId> {
  const [date, config] = await Promise.all([
    git.run(["log", "-1", "--format=%cI", `${parents[0]}`, "--"]),
    readGitConfig(git),
  ]);
  const env = { ...identityEnv(userIdentity(config, git.place.env)), GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  return commitTree(git, { tree, parents, message }, { env });
}

/** The task's work as one commit: `tip`, or a commit on top of it that holds the worktree's uncommitted edits. */
export async function withEdits({ project, git }: Reader, task: Task, tip: ObjectId): Promise<ObjectId> {
  if (!mayHoldEdits(project, task)) return tip;
  const tree = treeOf(project, task);
  const edited = await snapshotEdits(await openWorktree(tree), tree.adminDir);
  if (!edited || edited === (await git.run(["rev-parse", `${tip}^{tree}`]))) return tip;
  return repeatableCommit(git, edited, [tip], "Add uncommitted edits from the worktree");
}

/**
 * The task, with a `fork` also if its target no longer has the commit that it builds on. What the user amended, rebased
 * or reset away would otherwise count as the task's work, and land again.
 */
export async function withFork(git: Git, task: Task, tip: ObjectId, targetTip: ObjectId): Promise<Task> {
  const { fork, start } = task;
  if (fork || !start || start === targetTip) return task;
  // Git may have pruned a commit that neither side has any more.
  const has = async (commit: ObjectId): Promise<boolean> =>
    (await git.result(["merge-base", "--is-ancestor", start, commit], { allow: [1, 128] })).code === 0;
  return !(await has(targetTip)) && (await has(tip)) ? { ...task, fork: start } : task;
}

/**
 * What to merge the task with. That is its target's tip, unless it has a `fork`: then a commit with the same files
 * stands in, whose ancestry makes that point the merge base.
 */
export async function mergePartner(git: Git, task: Task, targetTip: ObjectId): Promise<ObjectId> {
  if (!task.fork) return targetTip;
  return repeatableCommit(git, `${targetTip}^{tree}`, [targetTip, task.fork], `Move onto ${task.target}`);
}

/** The commit from which the task's own changes are counted. */
export async function baseOf(git: Git, task: Task, tip: ObjectId, targetTip?: ObjectId): Promise<ObjectId> {
  const against = (targetTip ? await withFork(git, task, tip, targetTip) : task).fork ?? targetTip;
  const base = against && (await git.run(["merge-base", against, tip], { allow: [1] }));
  return base || (task.start ?? tip);
}

/** The two commits whose difference is the task's work; undefined before it has started. */
export async function revisionOf(reader: Reader, task: Task): Promise<{ from: ObjectId; to: ObjectId } | undefined> {
  if (task.landed) return { from: await reader.git.run(["rev-parse", `${task.landed}^`]), to: task.landed };
  if (!task.head) return undefined;
  const [tip, targetTip] = await resolveAll(reader.git, [branchRef(task.branch), branchRef(task.target)]);
  const committed = task.saved ?? tip ?? task.head;
  const [from, to] = await Promise.all([
    baseOf(reader.git, task, committed, targetTip),
    // A task that is ending loses its worktree under this, but only once its edits are saved.
    task.saved ??
      withEdits(reader, task, committed).catch(
        (error) => reader.store.tasks.get(task.id).saved ?? Promise.reject(error),
      ),
  ]);
  return { from, to };
}

export async function measure(git: Git, stored: Task, tip: ObjectId, targetTip: ObjectId): Promise<Standing> {
  const task = await withFork(git, stored, tip, targetTip);
  const [stat, behind] = await Promise.all([
    git.run(["diff", "--shortstat", "--no-ext-diff", "--no-textconv", `${task.fork ?? targetTip}...${tip}`, "--"]),
    git.run(["rev-list", "--count", `${tip}..${targetTip}`, "--"]).then(Number),
  ]);
  const figure = (noun: string): number => Number(new RegExp(`(\\d+) ${noun}`).exec(stat)?.[1] ?? 0);
  const merge = behind > 0 && stat ? await mergeTrees(git, await mergePartner(git, task, targetTip), tip) : undefined;
  const size = { files: figure("file"), additions: figure("insertion"), deletions: figure("deletion") };
  return { of: `${tip} ${targetTip}`, ...size, behind, conflicts: Boolean(merge?.conflicts.length) };
}

/** New standings for up to `limit` of the tasks whose branch or target has moved since they were measured. */
export async function remeasure(git: Git, tasks: Task[], limit: number): Promise<Map<Task, Standing>> {
  const fresh = new Map<Task, Standing>();
  const started = tasks.filter((task) => task.head !== null);
  if (started.length === 0) return fresh;
  const tips = await resolveAll(
    git,
    started.flatMap((task) => [branchRef(task.branch), branchRef(task.target)]),
  );
  for (const [index, task] of started.entries()) {
    const [tip, targetTip] = tips.slice(2 * index, 2 * index + 2);
    if (!tip || !targetTip || task.standing?.of === `${tip} ${targetTip}` || fresh.size === limit) continue;
    // Histories with nothing in common have no standing; accept says why.
    await measure(git, task, tip, targetTip).then(
      (standing) => fresh.set(task, standing),
      () => {},
    );
  }
  return fresh;
}
