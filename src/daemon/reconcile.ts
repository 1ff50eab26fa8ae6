import { errorCode, errorText } from "../common/errors.ts";
import type { Settings } from "../config/schema.ts";
import { inspectSettings } from "../config/settings.ts";
import { repairTree, ScanBudget } from "../guard/guards.ts";
import { isFinished, needsPerson } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import { completeTask } from "../tasks/accept.ts";
import { advanceTarget, advanceTask, resumeMove } from "../tasks/advance.ts";
import { type Core, isHeld, withTask } from "../tasks/core.ts";
import { endTask } from "../tasks/end.ts";
import { recoverPairing } from "../tasks/finish-pairing.ts";
import { adoptMovedWorktrees } from "../tasks/moved.ts";
import { record, settle } from "../tasks/record.ts";
import { remeasure } from "../tasks/revision.ts";
import { findSandbox } from "../tasks/sandboxes.ts";
import { finishSync, syncTask } from "../tasks/sync.ts";
import { clean, takeDown } from "../tasks/take-down.ts";
import { hasStrayPrivateHead, hasWorktree, treeOf } from "../tasks/tree.ts";
import { superviseTurn } from "../tasks/turn.ts";
import { removeOrphans } from "./orphans.ts";

const MEASURED_PER_TICK = 20;
const TICKS_PER_SWEEP = 15;

/** Finishes or undoes the step that a task's intent names. */
async function finishIntent(core: Core, task: Task): Promise<void> {
  const { id, intent } = task;
  if (!intent) return;
  if (intent.type === "take-down") return takeDown(core, id);
  if (intent.type === "clean") return clean(core, id);
  if (intent.type === "merge") {
    // It is tried once. If that fails too, `accept` and `sync` name whatever is left of the merge.
    if (needsPerson(task.status)) await syncTask(core, task).catch((error: unknown) => core.log(errorText(error)));
    return void core.store.tasks.update(id, { intent: null });
  }
  const move = { ...intent, why: `lazy: finish ${task.code}` };
  if (intent.type === "land") {
    const land = (): Promise<boolean> => resumeMove(core, task.target, move, () => advanceTarget(core, task, move));
    if (await core.locks.target.run(task.target, land)) return completeTask(core, id, intent.to);
  } else if (await resumeMove(core, task.branch, move, () => advanceTask(core, id, move))) {
    return finishSync(core, id, intent.to);
  }
  core.store.tasks.update(id, { intent: null, progress: null });
}

/** A step that keeps failing, such as on a lock that a power cut left, needs a person to see why. */
function explainDelay(core: Core, id: string, error: unknown): never {
  const progress = `lazy keeps trying to finish its last step: ${errorText(error)}`;
  if (core.store.tasks.get(id).progress !== progress) core.store.tasks.update(id, { progress });
  throw error;
}

/** Takes up the sandbox of a task that rests. Its agent may still run, if it was stopped while the engine was away. */
async function relink(core: Core, id: string): Promise<void> {
  const sandbox = await findSandbox(core, id).catch((error: unknown) => {
    if (errorCode(error) !== "no-engine") throw error;
  });
  if (!sandbox) return;
  const turn = core.store.turns.latest(id);
  if (turn && turn.outcome !== "running") await sandbox.call("stop", { id: turn.id });
  await withTask(core, id, async (task) => {
    if (task.unrecorded && needsPerson(task.status)) await settle(core, id);
  });
}

/** Stops a sandbox in which nothing runs. It comes back, with what was installed in it, when it is next needed. */
async function stopIfIdle(core: Core, task: Task): Promise<void> {
  const sandbox = core.sandboxes.get(task.id);
  if (!sandbox || !task.runner || isHeld(core, task)) return;
  sandbox.usedAt = Date.now();
  if (await sandbox.call("isBusy", null)) return;
  await record(core, task.id, sandbox).catch(() => {});
  const runner = core.runners[task.runner];
  await core.locks.sandbox.run(task.id, async () => {
    sandbox.link.close();
    await runner.stop(task);
  });
}

/** Repairs what events did not: after a crash, a change by hand, or the passing of time. */
export class Reconciler {
  private readonly budget = new ScanBudget();
  private readonly lastProblem = new Map<string, string>();
  private readonly underWay = new Set<string>();
  private ticks = 0;

  constructor(private readonly core: Core) {}

  /** Takes up what the last daemon left: its turns go on, and its people's sessions have been hung up on. */
  recover(): void {
    const { core } = this;
    adoptMovedWorktrees(core);
    for (const task of core.store.tasks.open()) {
      if (task.kind === "check") this.attend(task, () => endTask(core, task.id, { status: "abandoned" }));
      if (task.status === "pairing") this.attend(task, (current) => recoverPairing(core, current));
      if (task.status === "working" || task.status === "pairing" || !task.runner || task.kind === "check") continue;
      this.start(`link ${task.id}`, () => relink(core, task.id));
    }
    this.resumeSteps();
  }

  tick(): void {
    const { core } = this;
    this.resumeSteps();
    const settings = this.settings();
    const started = core.store.tasks.where(
      "status NOT IN ('complete', 'abandoned', 'backlog') AND worktree IS NOT NULL",
    );
    for (const { id, status, runner, unrecorded } of started) {
      const isAdrift = runner && unrecorded && needsPerson(status) && !core.sandboxes.has(id) && !core.busy.has(id);
      if (isAdrift) this.start(`link ${id}`, () => relink(core, id));
    }
    if (this.ticks++ % TICKS_PER_SWEEP === 0 && settings?.runner.type === "docker") {
      this.start("orphans", () => removeOrphans(core));
    }
    this.start("guards", () => this.guard(started, settings));
    this.start("standings", async () => {
      const resting = started.filter(({ status, kind }) => needsPerson(status) && kind === "task");
      for (const [{ id }, standing] of await remeasure(core.git, resting, MEASURED_PER_TICK)) {
        const { status, updatedAt } = core.store.tasks.get(id);
        if (needsPerson(status)) core.store.tasks.update(id, { standing, updatedAt });
      }
    });
    for (const task of started) {
      // Recording points the container's HEAD back, or notes why it cannot.
      if (!task.stray && !isHeld(core, task) && hasStrayPrivateHead(core.project, task)) {
        this.attend(task, (current) => isHeld(core, current) || settle(core, task.id));
      }
      const usedAt = Math.max(core.sandboxes.get(task.id)?.usedAt ?? Date.now(), task.lastOutputAt ?? 0);
      const isIdle = settings && Date.now() - usedAt > settings.limits.idle_minutes * 60_000;
      if (isIdle && !isHeld(core, task)) this.attend(task, (current) => stopIfIdle(core, current));
    }
  }

  private resumeSteps(): void {
    const { core } = this;
    for (const task of core.store.tasks.where("intent IS NOT NULL"))
      this.attend(task, (current) =>
        finishIntent(core, current).catch((error: unknown) => explainDelay(core, task.id, error)),
      );
    for (const { id } of core.store.tasks.inStatus("working")) if (!core.turns.has(id)) superviseTurn(core, id);
    core.schedule();
  }

  private async guard(tasks: Task[], settings: Settings | undefined): Promise<void> {
    const { core } = this;
    const trees = new Map(tasks.map((task) => [task, treeOf(core.project, task, settings?.guard.allow_nested)]));
    // Without the settings, nobody knows which nested repositories are the project's own.
    const idle = [...trees].filter(([task]) => settings && !isHeld(core, task)).map(([, tree]) => tree);
    const due = new Set(this.budget.due(idle));
    for (const [{ id }, tree] of trees) {
      const task = core.store.tasks.get(id);
      if (core.busy.has(id) || isFinished(task.status) || !hasWorktree(core.project, task)) continue;
      const held = isHeld(core, task);
      // No turn may start in the middle of a repair.
      const repairs = await (held
        ? repairTree(tree, { held, scan: false })
        : withTask(core, id, (now) => repairTree(tree, { held: isHeld(core, now), scan: due.has(tree) }))
      ).catch((error: unknown) => void this.report(`guard ${id}`, error));
      for (const repair of repairs ?? []) core.store.turns.addNotice(id, repair);
    }
  }

  private settings(): Settings | undefined {
    try {
      return inspectSettings(this.core.project).agreed;
    } catch {
      return undefined;
    }
  }

  private attend(task: Task, work: (task: Task) => unknown): void {
    if (!this.core.busy.has(task.id)) this.start(task.id, () => withTask(this.core, task.id, work));
  }

  /** A slow job holds up neither the tick nor the other jobs. */
  private start(key: string, job: () => Promise<unknown>): void {
    if (this.underWay.has(key)) return;
    this.underWay.add(key);
    job()
      .then(
        () => this.lastProblem.delete(key),
        (error: unknown) => this.report(key, error),
      )
      .finally(() => this.underWay.delete(key));
  }

  private report(key: string, error: unknown): void {
    if (this.lastProblem.get(key) !== errorText(error)) this.core.log(`reconcile ${key}: ${errorText(error)}`);
    this.lastProblem.set(key, errorText(error));
  }
}
