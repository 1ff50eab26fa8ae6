import { errorText } from "../common/errors.ts";
import type { Settings } from "../config/schema.ts";
import { listCommits } from "../git/refs.ts";
import { repairTree } from "../guard/guards.ts";
import type { Task } from "../store/tasks.ts";
import type { Turn } from "../store/turns.ts";
import { checkReport, ensureSetup, runCheck } from "./checks.ts";
import type { ActiveTurn, Core } from "./core.ts";
import type { Digest, Ending } from "./digest.ts";
import { equip, loseSession } from "./equip.ts";
import { isSandboxDeath, whenEngineAnswers } from "./patience.ts";
import { LEFTOVER_MESSAGE, recordOrRebuild, verifyMerge } from "./record.ts";
import { measure } from "./revision.ts";
import { ensureSandbox } from "./sandboxes.ts";
import { treeOf } from "./tree.ts";

/** Why a turn is stopped when feedback must not wait for its end. */
export const PREEMPTED = "new feedback arrived";

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 60_000;
const HARVEST_TRIES = 3;

/** Where a usage limit came with no time. */
const LIMIT_RETRY_MS = 15 * 60_000;

export interface TurnRun {
  turn: Turn;
  settings: Settings;
  digest: Digest;
  secrets: string[];
  progress(line: string): void;
  signal: AbortSignal;
}

interface Harvest {
  turn: Partial<Turn>;
  task: Partial<Task>;
}

/** Records what the turn did and, if it ended well, checks it. It fills `into` as it goes, since a later step may throw. */
async function harvest(core: Core, run: TurnRun, isDone: boolean, isRetry: boolean, into: Harvest): Promise<void> {
  const { store, git, project } = core;
  const { task: id, fromCommit, checks } = run.turn;
  const found = await ensureSandbox(core, id);
  const tree = treeOf(project, store.tasks.get(id), run.settings.guard.allow_nested);
  for (const repair of await repairTree(tree, { held: found.sessions > 0, scan: true }))
    store.turns.addNotice(id, repair);
  const recorded = await recordOrRebuild(core, id, found, {
    commit: isDone ? LEFTOVER_MESSAGE : undefined,
    boundary: "end",
  });
  const { tip, targetTip, sandbox } = recorded;
  const known = [fromCommit, targetTip].filter((commit) => typeof commit === "string");
  const merged = isDone ? await verifyMerge(core, id, recorded).catch((error: Error) => error) : undefined;
  const [commits, standing] = await Promise.all([
    listCommits(git, tip, known),
    targetTip ? measure(git, store.tasks.get(id), tip, targetTip).catch(() => null) : null,
  ]);
  into.turn = { commits, toCommit: tip };
  into.task = { standing, verdict: null };
  if (merged) throw merged;
  if (!isDone || !run.settings.checks.post_turn) return;
  // The settings changed under the turn, and a check that was written for a container was never agreed to for the host.
  if (store.tasks.get(id).runner !== run.settings.runner.type) return;
  if (isRetry || sandbox !== found) {
    await equip(core, sandbox, store.tasks.get(id), run.settings);
    await ensureSetup(core, id, { ...run, sandbox });
  }
  const check = await runCheck("post_turn", { ...run, sandbox });
  if (!check) return;
  into.turn.checks = [...checks, check];
  into.task.verdict = check.status;
  if (check.status !== "passed") store.turns.addNotice(id, checkReport(check));
}

/** A sandbox that dies after its agent has finished is brought back, which is far cheaper than the turn again. */
async function harvestPatiently(core: Core, run: TurnRun, isDone: boolean, into: Harvest): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      const isRetry = tries > 1 || !core.sandboxes.has(run.turn.task);
      return await whenEngineAnswers(run, () => harvest(core, run, isDone, isRetry, into));
    } catch (error) {
      if (!isSandboxDeath(error) || tries === HARVEST_TRIES) throw error;
    }
  }
}

/** The task's state after a turn. */
function nextState(
  core: Core,
  task: Task,
  turn: Turn,
  ending: Ending,
  limit: number,
  resetsAt?: number,
): Partial<Task> {
  const { outcome, problem: reason = null, trouble } = ending;
  const now = Date.now();
  const queued = { status: "queued", queuedAt: now, reason: null } as const;
  const isAsked = core.store.turns
    .pending(task.id)
    .some(({ kind, sentIn }) => kind === "feedback" && sentIn !== turn.id);
  if (outcome === "done") return { ...(isAsked ? queued : { status: "blocked", reason: null }), retries: 0 };
  if (outcome === "stopped") return reason === PREEMPTED ? queued : { status: "interrupted", reason };
  if (trouble === "usage-limit" || (outcome === "failed" && resetsAt)) {
    const retryAt = resetsAt ?? now + LIMIT_RETRY_MS;
    return { ...queued, reason: `waits for the usage limit to reset at ${new Date(retryAt).toISOString()}`, retryAt };
  }
  const retry = {
    reason,
    retries: task.retries + 1,
    retryAt: now + Math.min(FIRST_RETRY_MS * 2 ** task.retries, LONGEST_RETRY_MS),
  };
  if (task.retries < limit) {
    if (trouble === "session-lost") return { ...queued, retries: retry.retries };
    if (trouble === "overloaded") return { ...queued, ...retry };
    if (trouble === "sandbox") return { status: "interrupted", ...retry };
  }
  // Feedback that came during a turn that was really tried gets its own.
  return isAsked && turn.cursor !== null ? queued : { status: "interrupted", reason };
}

/** Stores a turn's end. `run` is missing if the turn failed before its settings could be read. */
export async function finishTurn(
  core: Core,
  turnId: number,
  run: TurnRun | undefined,
  verdict: Ending,
  active: ActiveTurn,
): Promise<void> {
  const { store } = core;
  const { signal } = active.aborter;
  const found: Harvest = { turn: {}, task: {} };
  let ending = verdict;
  if (run && run.turn.cursor !== null) {
    try {
      await harvestPatiently(core, run, ending.outcome === "done", found);
    } catch (error) {
      const problem = [ending.problem, errorText(error)].filter(Boolean).join("\n");
      if (ending.outcome !== "done") ending = { ...ending, problem };
      else
        ending = isSandboxDeath(error)
          ? { outcome: "interrupted", problem, trouble: "sandbox" }
          : { outcome: "failed", problem };
    }
  }
  // An agent may answer a stop by exiting well, and a stopped task must stay stopped.
  if (signal.aborted)
    ending = { outcome: "stopped", problem: store.turns.get(turnId).stopping ?? errorText(signal.reason) };
  store.transaction(() => {
    const { task: id } = store.turns.get(turnId);
    const before = store.tasks.get(id);
    const usage = run?.digest.usage(before.sessionUsage) ?? null;
    const text = [run?.digest.reply, ending.problem && `[${ending.outcome}] ${ending.problem}`]
      .filter(Boolean)
      .join("\n\n");
    const model = run?.digest.model ?? before.model;
    const turn = store.turns.update(turnId, {
      ...found.turn,
      outcome: ending.outcome,
      text,
      usage,
      model,
      endedAt: Date.now(),
    });
    if (ending.outcome === "done") store.turns.markRead(turn);
    store.requests.forgetCalls(id);
    store.tasks.update(id, {
      ...found.task,
      progress: null,
      sessionUsage: run?.digest.totals,
      tokens: before.tokens + (usage ? usage.inputTokens + usage.outputTokens : 0),
      unpriced: turn.cursor !== null && typeof usage?.costUsd !== "number" ? 1 : undefined,
      costUsd: typeof usage?.costUsd === "number" ? (before.costUsd ?? 0) + usage.costUsd : before.costUsd,
      ...nextState(core, before, turn, ending, run?.settings.limits.auto_resumes ?? 0, active.limitResetsAt),
    });
    if (ending.trouble === "session-lost") loseSession(core, before);
  });
}
