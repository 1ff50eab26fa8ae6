import { harnessOf } from "../agents/registry.ts";
import { errorText } from "../common/errors.ts";
import { inspectSettings, resolveProfile } from "../config/settings.ts";
import { listCommits } from "../git/refs.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import type { TranscriptEntry } from "../store/events.ts";
import type { Task } from "../store/tasks.ts";
import type { Turn } from "../store/turns.ts";
import { type Capture, captureSessions } from "./capture.ts";
import type { Core } from "./core.ts";
import { endTask } from "./end.ts";
import { type Agent, equip, launchOf } from "./equip.ts";
import { hangUpPairing, ON_HOST, PIDFILE } from "./pair.ts";
import { plainFacts, readSummary, SUMMARY_TIMEOUT_MS, type Summary, summaryPrompt } from "./pair-summary.ts";
import { historyOf } from "./prompt.ts";
import { type Recorded, record } from "./record.ts";
import { findSandbox } from "./sandboxes.ts";
import { ensureBranch } from "./worktree.ts";

/** How a pairing ended, and what is known of it. */
export interface PairingEnd {
  /** Undefined if none is running. Finishing a pairing never starts one. */
  sandbox: Sandbox | undefined;
  capture: Capture;
  summary?: Summary;
  /** Said after the summary, such as what was skipped. */
  remarks?: string[];
}

function runningPairing({ store }: Core, id: string): Turn | undefined {
  return store.turns.where("task = ? AND kind = 'pairing' AND outcome = 'running'", id)[0];
}

/** Captures what was said in a task's sandbox during a pairing, or says why not. */
export async function capturePairing(core: Core, turn: Turn, sandbox: Sandbox | undefined): Promise<Capture> {
  const task = core.store.tasks.get(turn.task);
  try {
    const { name, conversation } = harnessOf(resolveProfile(inspectSettings(core.project).settings, task));
    if (!conversation) return { entries: [], problems: [] };
    const capture = await captureSessions(core, task, conversation, sandbox, turn.createdAt);
    const skipped = `lazy cannot read ${name}'s session files, so it skipped the transcript and the summary.`;
    return conversation.transcript ? capture : { ...capture, problems: [skipped] };
  } catch (error) {
    return { entries: [], problems: [`The conversation could not be captured: ${errorText(error)}`] };
  }
}

/** Has the task's own agent program summarize a conversation, apart from its session. */
export async function summarize(
  core: Core,
  task: Task,
  sandbox: Sandbox,
  agent: Agent,
  entries: TranscriptEntry[],
): Promise<Summary | undefined> {
  const { harness, settings } = agent;
  const ask = harness.conversation?.ask?.(launchOf(core, sandbox, task, agent), summaryPrompt(task.goal, entries));
  if (!ask) return undefined;
  try {
    const { files, ...program } = ask;
    await equip(core, sandbox, task, settings, { folders: [], files });
    const result = await sandbox.call("run", { ...program, timeoutMs: SUMMARY_TIMEOUT_MS });
    return result.timedOut ? { problem: "it did not answer in time" } : readSummary(harness, result.output, result);
  } catch (error) {
    return { problem: errorText(error) };
  }
}

async function recordPairing(core: Core, turn: Turn, sandbox: Sandbox | undefined): Promise<Partial<Turn>> {
  const { task: id, fromCommit } = turn;
  const { tip, targetTip }: Pick<Recorded, "tip"> & Partial<Recorded> = sandbox
    ? await record(core, id, sandbox, { boundary: "end" })
    : { tip: await core.locks.branch.run(id, () => ensureBranch(core, id)) };
  const known = [fromCommit, targetTip].filter((commit) => typeof commit === "string");
  return { commits: await listCommits(core.git, tip, known), toCommit: tip };
}

/** Records a pairing's commits, writes its turn and releases the task, whatever fails on the way. The caller holds it. */
export async function finishPairing(core: Core, turn: Turn, end: PairingEnd): Promise<void> {
  const { store } = core;
  const { sandbox, capture, summary } = end;
  const task = store.tasks.get(turn.task);
  const remarks = [...(end.remarks ?? []), ...capture.problems];
  const recorded = await recordPairing(core, turn, sandbox).catch((error: unknown): Partial<Turn> => {
    remarks.push(`Its commits are not recorded yet: ${errorText(error)}`);
    return {};
  });
  if (!sandbox && task.unrecorded) remarks.push("Commits in its container are recorded when that next starts.");
  const written = summary && "text" in summary ? summary : undefined;
  if (summary && "problem" in summary) {
    remarks.unshift(`These are the plain facts, since the model wrote no summary: ${summary.problem}`);
  }
  const text = written?.text ?? plainFacts(capture.entries, recorded.commits?.length ?? 0, Date.now() - turn.createdAt);
  const usage = written?.usage;
  const isOnHost = task.reason === ON_HOST;
  const session = isOnHost ? task.session : (capture.session ?? task.session);
  store.transaction(() => {
    const earlier = store.turns.of(task.id).filter(({ id }) => id < turn.id);
    const report = [text, ...remarks].join("\n\n");
    store.turns.update(turn.id, { ...recorded, text: report, outcome: "done", usage, endedAt: Date.now() });
    if (isOnHost) store.turns.addNotice(task.id, `The person paired on this task in another session.\n${text}`);
    else if (session !== task.session && task.kind === "task" && store.turns.latest(task.id)) {
      store.turns.addNotice(task.id, historyOf(earlier));
    }
    store.requests.forgetCalls(task.id);
    store.tasks.update(task.id, {
      status: "blocked",
      reason: null,
      progress: null,
      session,
      sessionUsage: session === task.session ? undefined : null,
      verdict: recorded.commits?.length ? null : undefined,
      tokens: task.tokens + (usage ? usage.inputTokens + usage.outputTokens : 0),
      unpriced: 1,
      costUsd: usage?.costUsd ? (task.costUsd ?? 0) + usage.costUsd : undefined,
    });
  });
  if (task.kind === "builder") await endTask(core, task.id, { status: "abandoned" });
}

/**
 * Ends a pairing from outside, for `--unlock` and after a restart. Says whether a program was signalled.
 * The caller holds the task.
 */
export async function breakPairing(core: Core, task: Task, why: string): Promise<boolean> {
  const sandbox = await findSandbox(core, task.id).catch(() => undefined);
  const signalled = await sandbox?.call("signalSession", { pidfile: PIDFILE }).catch(() => false);
  await hangUpPairing(task.id);
  const turn = runningPairing(core, task.id);
  if (turn) {
    const isOnHost = task.reason === ON_HOST;
    const capture = isOnHost ? { entries: [], problems: [] } : await capturePairing(core, turn, sandbox);
    await finishPairing(core, turn, { sandbox, capture, remarks: [why] });
  } else if (task.status === "pairing") core.store.tasks.update(task.id, { status: "blocked", reason: null });
  return signalled === true;
}

/** A session in a sandbox died with the last daemon. One on the host goes on, and keeps its lock. */
export async function recoverPairing(core: Core, task: Task): Promise<void> {
  if (task.status !== "pairing" || task.reason === ON_HOST) return;
  await breakPairing(core, task, "The session ended because lazy's daemon stopped.");
}
