import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { errorCode, failed, refused } from "../common/errors.ts";
import { count, keepFirst } from "../common/text.ts";
import type { ObjectId } from "../git/git.ts";
import { identityEnv } from "../git/identity.ts";
import { importPack } from "../git/import.ts";
import { mergeTrees } from "../git/merge.ts";
import { followFiles, followIndex, moveBranch } from "../git/move-branch.ts";
import { branchRef, branchTip, commitTree, isAncestor, resolveAll, setRefs } from "../git/refs.ts";
import { assertSound } from "../guard/guards.ts";
import { openWorktree } from "../guard/handle.ts";
import { headRefusal } from "../guard/head.ts";
import type { GitState } from "../link/protocol.ts";
import { chunksOf } from "../link/wire.ts";
import { placesOf } from "../runner/places.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import type { Task } from "../store/tasks.ts";
import { type Core, isHeld } from "./core.ts";
import { recordSubmodules } from "./record-submodules.ts";
import { archivePrivateGit, ensureSandbox, findSandbox, removeSandbox } from "./sandboxes.ts";
import { hasStrayPrivateHead, hasWorktree, treeOf } from "./tree.ts";
import { ensureBranch, FILES_BEHIND } from "./worktree.ts";

export const LEFTOVER_MESSAGE = "Save uncommitted work\n\nlazy made this commit from what was left uncommitted.";

export interface RecordOptions {
  /** First commits what is uncommitted, under this message. */
  commit?: string;
  /** The caller is the turn or session that holds the task, at its start or its end. */
  boundary?: "start" | "end";
}

export interface Recorded {
  tip: ObjectId;
  targetTip: ObjectId | undefined;
  /** Set while a merge is half done in the sandbox. */
  unmerged: string[] | null;
}

/** Keeps commits reachable under the task's `refs/lazy/` prefix. */
export function keepCommits(core: Core, task: Task, commits: GitState["extras"]): Promise<void> {
  const { refs } = placesOf(core.project, task);
  const safe = (name: string): string => name.replace(/[^\w-]+/g, "-").slice(0, 80);
  return setRefs(
    core.git,
    Object.fromEntries(commits.map(({ name, commit }) => [`${refs}/${safe(name)}-${commit.slice(0, 8)}`, commit])),
  );
}

async function importCommits(core: Core, sandbox: Sandbox, tips: ObjectId[], known: ObjectId[]): Promise<void> {
  if (tips.length === 0) return;
  const body = [...tips, ...known.map((commit) => `^${commit}`), ""].join("\n");
  const { stream } = await sandbox.link.open("pack", null, { body });
  await importPack(core.git, chunksOf(stream), tips, known).finally(() => stream.destroy());
}

/** Where the branch goes when the host has it at `host` and the sandbox at `agent`. Neither side's work is dropped. */
async function joinTips(core: Core, task: Task, host: ObjectId, agent: ObjectId): Promise<ObjectId> {
  const { git } = core;
  if (agent === host || agent === task.head) return host;
  if (await isAncestor(git, host, agent)) return agent;
  if (host === task.head) {
    await keepCommits(core, task, [{ name: "rewritten", commit: host }]);
    return agent;
  }
  if (await isAncestor(git, agent, host)) return host;
  // Both sides wrote the same files on disk, so where they conflict the difference shows as an uncommitted edit.
  const merge = await mergeTrees(git, agent, host);
  const tree = merge.conflicts.length === 0 ? merge.tree : `${agent}^{tree}`;
  const message = "Merge commits made in the worktree and in the container";
  return commitTree(git, { tree, parents: [agent, host], message }, { env: identityEnv() });
}

const behindMark = ({ project }: Core, task: Task): string => join(placesOf(project, task).adminDir, FILES_BEHIND);

async function exchange(
  core: Core,
  id: string,
  sandbox: Sandbox,
  options: RecordOptions,
  isRetry: boolean = false,
): Promise<Recorded> {
  const { store, git } = core;
  const task = store.tasks.get(id);
  const tree = treeOf(core.project, task);
  const { commit, boundary } = options;
  const isBehind = existsSync(behindMark(core, task));
  const isAlone = boundary ? sandbox.sessions === 0 : !isHeld(core, task);
  await assertSound(tree, { nested: false });
  await recordSubmodules(core, task, sandbox, commit);
  const state = await sandbox.call("gitState", {
    target: task.target,
    commit,
    repair: isAlone,
    reclaim: boundary === "end",
  });
  const refs = [branchRef(task.branch), branchRef(task.target)];
  const [found, targetTip, knownTarget] = await resolveAll(git, state.target ? [...refs, state.target] : refs);
  const host = found ?? (await ensureBranch(core, id));
  const agent = state.tip ?? task.head ?? host;
  const isNew = agent !== host && agent !== task.head;
  const extras = [...state.extras];
  // The sandbox's copy of the target is about to be overwritten, with whatever the agent committed on it.
  if (state.target && !knownTarget) extras.push({ name: `branch-${task.target}`, commit: state.target });
  // With HEAD astray the branch stays where it is, and its commits are only kept.
  if (state.stray && isNew) extras.push({ name: "unrecorded", commit: agent });
  await importCommits(core, sandbox, [...(isNew ? [agent] : []), ...extras.map((extra) => extra.commit)], [host]);
  await keepCommits(core, task, extras);
  if (state.stray) {
    store.tasks.update(id, { stray: state.stray, unrecorded: 1 });
    throw headRefusal(task.code, task.branch, state.stray, "container");
  }
  const tip = await joinTips(core, task, host, agent);
  if (tip !== host) {
    const bring = isBehind ? followFiles : followIndex;
    const follow = async (): Promise<void> => bring(await openWorktree(tree), host, tip);
    await moveBranch(git, { branch: task.branch, from: host, to: tip, why: "lazy: record", follow });
  }
  if (isBehind) rmSync(behindMark(core, task));
  const follows = !state.unmerged && (tip !== state.tip || boundary === "start");
  const target = targetTip ? { name: task.target, tip: targetTip } : null;
  if (follows) await sandbox.call("gitFollow", { from: state.tip, to: tip, target });
  const unrecorded = Number(boundary === "start" || !isAlone || state.unmerged !== null);
  store.tasks.update(id, { head: follows ? tip : agent, stray: null, unrecorded });
  // The sandbox had lost the branch. Only with it back can HEAD be judged, and leftovers be committed.
  if (!state.tip && !isRetry) return exchange(core, id, sandbox, options, true);
  return { tip, targetTip, unmerged: state.unmerged };
}

/** Brings the sandbox's commits to the task's real branch, and the real branch's commits to the sandbox. */
export function record(core: Core, id: string, sandbox: Sandbox, options: RecordOptions = {}): Promise<Recorded> {
  return core.locks.branch.run(id, async () => {
    // Neither what a person committed on the host, nor what a new worktree lacks, may be committed as the agent's edit.
    const task = core.store.tasks.get(id);
    if (
      options.commit &&
      (existsSync(behindMark(core, task)) || (await branchTip(core.git, task.branch)) !== task.head)
    ) {
      await exchange(core, id, sandbox, { boundary: options.boundary });
    }
    return exchange(core, id, sandbox, options);
  });
}

/** As `record`, but a private git directory that was wrecked is put aside and made anew. */
export async function recordOrRebuild(
  core: Core,
  id: string,
  sandbox: Sandbox,
  options: RecordOptions = {},
): Promise<Recorded & { sandbox: Sandbox }> {
  try {
    return { ...(await record(core, id, sandbox, options)), sandbox };
  } catch (error) {
    if (errorCode(error) !== "wrecked") throw error;
    await removeSandbox(core, id);
    const kept = archivePrivateGit(core, core.store.tasks.get(id));
    core.store.turns.addNotice(
      id,
      `The container's git directory was damaged, so lazy made both anew. The worktree's files are as they were; the old directory is in ${kept}.`,
    );
    const fresh = await ensureSandbox(core, id);
    return { ...(await record(core, id, fresh, options)), sandbox: fresh };
  }
}

/** Makes the task's real branch hold everything that was committed. A sandbox is started only if it may know more. */
export async function settle(core: Core, id: string, options: RecordOptions = {}): Promise<Recorded> {
  const task = core.store.tasks.get(id);
  const isThere = hasWorktree(core.project, task);
  const mustAsk = task.unrecorded === 1 || options.commit !== undefined || hasStrayPrivateHead(core.project, task);
  const sandbox = mustAsk
    ? await ensureSandbox(core, id)
    : isThere &&
      (await findSandbox(core, id).catch((error) =>
        errorCode(error) === "no-engine" ? undefined : Promise.reject(error),
      ));
  if (sandbox) return recordOrRebuild(core, id, sandbox, options);
  if (isThere) await assertSound(treeOf(core.project, task), { nested: false });
  const tip = await core.locks.branch.run(id, () => ensureBranch(core, id));
  return { tip, targetTip: (await resolveAll(core.git, [branchRef(task.target)]))[0], unmerged: null };
}

/** Throws unless every merge in the task is whole: none is under way, and the one that `sync` began really happened. */
export async function verifyMerge(core: Core, id: string, { tip, unmerged }: Recorded): Promise<void> {
  const { code, target, merging } = core.store.tasks.get(id);
  const hint = `Run \`lazy sync ${code}\` to have its agent finish it.`;
  const halfDone = (files: string[]): Error =>
    refused(
      `a merge in ${code} is not finished${files.length > 0 ? `: ${count(files.length, "file")} still in conflict` : ""}`,
      {
        code: "half-merged",
        details: keepFirst(files),
        hint,
      },
    );
  if (unmerged) throw halfDone(unmerged);
  if (!merging) return;
  if (!(await isAncestor(core.git, merging, tip))) {
    core.store.tasks.update(id, { merging: null });
    throw failed(`the merge of ${target} into ${code} was given up`, { code: "not-merged", hint });
  }
  const marked = await core.git.fields(["grep", "-z", "-l", "-E", `^>{7,} ${merging}`, tip, "--"], { allow: [1] });
  if (marked.length > 0) throw halfDone(marked.map((match) => match.slice(tip.length + 1)));
  // A merge that began before the task's parent ended has not moved the task off that parent.
  const [left] = await resolveAll(core.git, [`${merging}^2`]);
  core.store.tasks.update(id, { merging: null, fork: left === core.store.tasks.get(id).fork ? null : undefined });
}
