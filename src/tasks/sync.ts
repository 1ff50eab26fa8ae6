import { errorCode, errorData } from "../common/errors.ts";
import { count, keepFirst } from "../common/text.ts";
import { readGitConfig } from "../git/config.ts";
import type { ObjectId } from "../git/git.ts";
import { identityEnv, userIdentity } from "../git/identity.ts";
import { mergeTrees } from "../git/merge.ts";
import { commitTree, isAncestor } from "../git/refs.ts";
import type { Task } from "../store/tasks.ts";
import { advanceTask } from "./advance.ts";
import type { Core } from "./core.ts";
import { checkLaunch } from "./equip.ts";
import { assertResting, enqueue } from "./queue.ts";
import { LEFTOVER_MESSAGE, type Recorded, record, settle, verifyMerge } from "./record.ts";
import { measure, mergePartner, withEdits, withFork } from "./revision.ts";
import { ensureSandbox } from "./sandboxes.ts";
import { targetGone } from "./worktree.ts";

export interface SyncResult {
  result: "current" | "merged" | "resolving";
  conflicts: string[];
}

function askToResolve(core: Core, task: Task, conflicts: string[]): SyncResult {
  const text = `A merge of ${task.target} into your branch is under way, with conflicts in ${count(conflicts.length, "file")}:
${keepFirst(conflicts, 200)
  .map((file) => `- ${JSON.stringify(file)}`)
  .join("\n")}
Resolve each so that the intent of both sides holds, stage it with \`git add\`, and commit. Do not abort the merge.`;
  core.store.transaction(() => {
    core.store.turns.add({ task: task.id, role: "system", kind: "feedback", text, pending: 1 });
    enqueue(core, task);
  });
  return { result: "resolving", conflicts };
}

/** The branch with everything committed, uncommitted edits too. A sandbox is started only if there are some. */
export async function commitEverything(core: Core, task: Task): Promise<Recorded> {
  const recorded = await settle(core, task.id);
  const isClean = !recorded.unmerged && (await withEdits(core, task, recorded.tip)) === recorded.tip;
  return isClean ? recorded : settle(core, task.id, { commit: LEFTOVER_MESSAGE });
}

export function finishSync(core: Core, id: string, to: ObjectId): void {
  const { target } = core.store.tasks.get(id);
  core.store.transaction(() => {
    core.store.turns.addNotice(
      id,
      `lazy merged ${target} into the task's branch, as ${to.slice(0, 12)}, without conflicts.`,
    );
    core.store.tasks.update(id, { intent: null, fork: null });
  });
}

/** Merges the target into the task. A clean merge uses no model; conflicts go to its agent. The caller holds the task. */
export function syncTask(core: Core, { id, parent, target }: Task): Promise<SyncResult> {
  const merge = (): Promise<SyncResult> => mergeTarget(core, core.store.tasks.get(id));
  // Its parent must not end in the middle.
  return parent ? core.locks.target.run(target, merge) : merge();
}

async function mergeTarget(core: Core, task: Task): Promise<SyncResult> {
  const { store, git } = core;
  assertResting(task);
  const recorded = await commitEverything(core, task);
  const { tip, targetTip } = recorded;
  try {
    await verifyMerge(core, task.id, recorded);
  } catch (error) {
    if (errorCode(error) === "half-merged") return askToResolve(core, task, errorData(error).details ?? []);
    if (errorCode(error) !== "not-merged") throw error;
  }
  if (!targetTip) throw targetGone(task);
  const current = await withFork(git, store.tasks.get(task.id), tip, targetTip);
  if (!current.fork && (await isAncestor(git, targetTip, tip))) return { result: "current", conflicts: [] };
  store.tasks.update(task.id, { fork: current.fork });
  const partner = await mergePartner(git, current, targetTip);
  const message = `Merge ${task.target} into ${task.branch}`;
  const { tree, conflicts } = await mergeTrees(git, tip, partner);
  if (conflicts.length > 0) {
    await checkLaunch(core, task);
    const sandbox = await ensureSandbox(core, task.id);
    await record(core, task.id, sandbox, { boundary: "start" });
    store.tasks.update(task.id, { start: targetTip, merging: partner, intent: { type: "merge" } });
    try {
      await sandbox.call("gitMerge", { commit: partner, message });
      return askToResolve(core, task, conflicts);
    } finally {
      store.tasks.update(task.id, { intent: null });
    }
  }
  const env = identityEnv(userIdentity(await readGitConfig(git), core.project.env));
  const to = await commitTree(git, { tree, parents: [tip, partner], message }, { env });
  store.tasks.update(task.id, { start: targetTip, intent: { type: "advance", from: tip, to } });
  await advanceTask(core, task.id, { from: tip, to, why: "lazy: sync" }).catch((error: unknown) => {
    store.tasks.update(task.id, { intent: null });
    throw error;
  });
  finishSync(core, task.id, to);
  store.tasks.update(task.id, { standing: await measure(git, store.tasks.get(task.id), to, targetTip) });
  return { result: "merged", conflicts: [] };
}
