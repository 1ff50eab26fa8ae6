import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { errorCode, errorText, failed } from "../common/errors.ts";
import { unlessMissing } from "../common/files.ts";
import { keepFirst } from "../common/text.ts";
import { SANDBOX_HOME } from "../config/project.ts";
import { findCheckoutOf } from "../git/checkouts.ts";
import { branchRef, branchTip, resolveAll, setRefs } from "../git/refs.ts";
import { archiveQuarantines, forgetTree, repairTree } from "../guard/guards.ts";
import { openWorktree } from "../guard/handle.ts";
import { isCopyable } from "../guard/quarantine.ts";
import { placesOf } from "../runner/places.ts";
import { forgetTaskVariables } from "../secrets/variables.ts";
import type { Task } from "../store/tasks.ts";
import { type Core, withTask } from "./core.ts";
import { isSandboxDeath } from "./patience.ts";
import { enqueue } from "./queue.ts";
import { keepCommits, record } from "./record.ts";
import { saveSubmodules } from "./record-submodules.ts";
import { withEdits } from "./revision.ts";
import { archivePrivateGit, ensureSandbox, findSandbox, removeSandbox } from "./sandboxes.ts";
import { hasWorktree, treeOf } from "./tree.ts";
import { setAside } from "./worktree.ts";

/** Enough for an engine to remove a container, unless it first flushes a busy disk. Then that ends in the background. */
const REMOVAL_WAIT_MS = 120;

/** Brings home whatever only the sandbox has. What cannot be read is kept as it is, in the archive. */
async function emptySandbox(core: Core, task: Task, retries: number = 2): Promise<void> {
  try {
    const sandbox = task.unrecorded ? await ensureSandbox(core, task.id) : await findSandbox(core, task.id);
    await sandbox?.call("endProcesses", null);
    if (sandbox && task.kind === "task") await record(core, task.id, sandbox);
  } catch (error) {
    if (errorCode(error) === "no-engine" && !task.unrecorded) return;
    // A container that dies just now says nothing against its git directory.
    if (isSandboxDeath(error) && retries > 0) return emptySandbox(core, task, retries - 1);
    // The commits of a stray HEAD are kept by then.
    if (errorCode(error) === "guard" && core.store.tasks.get(task.id).stray) return;
    const kept = archivePrivateGit(core, task);
    if (kept)
      core.store.turns.addNote(
        task.id,
        `The container's git directory could not be read, and is kept in ${kept}: ${errorText(error)}`,
      );
  }
}

/** Puts the task's tip, its uncommitted edits and a detached HEAD under `refs/lazy/`. */
async function saveWork(core: Core, task: Task): Promise<void> {
  const { project, git, store } = core;
  const isThere = hasWorktree(project, task);
  const tip = (await branchTip(git, task.branch)) ?? task.head;
  if (!tip || task.kind !== "task" || (!isThere && task.saved)) return;
  await saveSubmodules(core, task, tip);
  const [saved, [head]] = await Promise.all([
    withEdits(core, task, tip),
    isThere ? openWorktree(treeOf(project, task)).then((worktree) => resolveAll(worktree, ["HEAD"])) : [],
  ]);
  const others = [
    { name: "uncommitted", commit: saved },
    { name: "head", commit: head ?? tip },
  ];
  await keepCommits(core, task, [{ name: "tip", commit: tip }, ...others.filter(({ commit }) => commit !== tip)]);
  store.tasks.update(task.id, { head: tip, saved });
}

/** Saves a task's work and takes its sandbox and worktree away. Deleting the files comes afterwards, in the background. */
export async function takeDown(core: Core, id: string): Promise<void> {
  const { store, project, git } = core;
  const task = store.tasks.get(id);
  const restart = task.intent?.type === "take-down" ? task.intent.restart : undefined;
  const isLost = task.worktree !== null && !hasWorktree(project, task);
  if (isLost) setAside(core, task);
  // Git lets the user check out a task's branch once its worktree is gone.
  const isInUse = isLost && (await findCheckoutOf(project, task.branch));
  const isThere = hasWorktree(project, task);
  if (isThere) await repairTree(treeOf(project, task), { held: false, scan: false });
  if (isThere || task.unrecorded) await emptySandbox(core, task);
  // If the engine does not answer, `clean` tries again.
  const removal = Promise.race([removeSandbox(core, id).catch(() => {}), Bun.sleep(REMOVAL_WAIT_MS)]);
  await saveWork(core, task);
  const { worktree, adminDir, trash, privateDir } = placesOf(project, task);
  mkdirSync(privateDir, { recursive: true });
  if (task.head || task.worktree) unlessMissing(() => renameSync(worktree, trash));
  unlessMissing(() => renameSync(adminDir, join(privateDir, "host")));
  // An abandoned task keeps its branch, which is where its user will look for it.
  if (task.head && !isInUse && (task.status !== "abandoned" || task.kind !== "task"))
    await setRefs(git, { [branchRef(task.branch)]: null });
  const cleared = { worktree: null, container: null, progress: null, unrecorded: 0, stray: null, merging: null };
  store.tasks.update(id, { ...cleared, intent: { type: "clean", restart } });
  await removal;
  withTask(core, id, () => clean(core, id)).catch((error: unknown) =>
    core.log(`cleaning up ${task.code}: ${errorText(error)}`),
  );
}

/** Moves a folder that an agent wrote. Links are moved as links. */
export async function moveFolder(from: string, to: string): Promise<void> {
  rmSync(to, { recursive: true, force: true });
  try {
    renameSync(from, to);
  } catch (error) {
    if (errorCode(error) !== "EXDEV") throw error;
    await cp(from, to, { recursive: true, verbatimSymlinks: true, filter: isCopyable });
    // In one step, so that no crash leaves a part to be moved over the whole.
    const copied = `${from}.moved-${Date.now()}`;
    renameSync(from, copied);
    await remove(copied);
  }
}

/** Archives sessions and quarantines, and deletes the rest. The caller holds the task. */
export async function clean(core: Core, id: string): Promise<void> {
  const { store, project } = core;
  const task = store.tasks.get(id);
  if (task.intent?.type !== "clean") return;
  const { restart } = task.intent;
  const { trash, archive, privateDir } = placesOf(project, task);
  await removeSandbox(core, id);
  if (existsSync(trash) && task.kind !== "check") {
    await archiveQuarantines(
      { ...treeOf(project, task), path: trash, adminDir: join(privateDir, "host") },
      join(archive, "quarantine"),
    );
    if (existsSync(join(trash, SANDBOX_HOME))) {
      mkdirSync(archive, { recursive: true });
      // An attempt that `redo` ended left its sessions here.
      unlessMissing(() => renameSync(join(archive, "home"), join(archive, `home-${Date.now()}`)));
      await moveFolder(join(trash, SANDBOX_HOME), join(archive, "home"));
    }
  }
  await Promise.all([trash, privateDir].map(remove));
  forgetTree(id);
  core.routes.delete(id);
  if (task.status === "complete") await forgetTaskVariables(project, id);
  if (task.kind === "check") return store.tasks.remove(id);
  store.transaction(() => {
    store.tasks.update(id, { intent: null, progress: null });
    if (restart) beginAgain(core, task);
  });
}

/** In a process of its own, since a large tree takes seconds. Some tools, such as Go's, leave folders that are read-only. */
async function remove(path: string): Promise<void> {
  const script = 'rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1"; rm -rf "$1"; }';
  const child = Bun.spawn(["sh", "-c", script, "sh", path], { stdio: ["ignore", "ignore", "pipe"] });
  const [problems, code] = await Promise.all([new Response(child.stderr).text(), child.exited]);
  if (code !== 0) throw failed(`${path} could not be deleted`, { details: keepFirst(problems.trim().split("\n"), 5) });
}

/** The new session is told the history by itself; the prompt and the feedback it gets again word for word. */
function beginAgain(core: Core, task: Task): void {
  const { tasks, turns } = core.store;
  const fresh = { start: null, head: null, fork: null, saved: null, reviewed: null, standing: null, verdict: null };
  tasks.update(task.id, { ...fresh, session: null, sessionUsage: null, resolves: 0 });
  for (const turn of turns.of(task.id)) turns.update(turn.id, { pending: Number(turn.role === "human") });
  const earlier = task.saved ? ` The earlier attempt is the commit ${task.saved}; use what it taught you.` : "";
  turns.addNotice(task.id, `The task starts again from the tip of ${task.target}.${earlier}`);
  enqueue(core, task);
}
