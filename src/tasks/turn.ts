import { harnessOf } from "../agents/registry.ts";
import { errorCode, errorData, errorText, failed } from "../common/errors.ts";
import { count } from "../common/text.ts";
import { inspectSettings, resolveProfile } from "../config/settings.ts";
import { assertSound, repairTree } from "../guard/guards.ts";
import type { Exit } from "../link/protocol.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import { mask } from "../secrets/mask.ts";
import type { Task } from "../store/tasks.ts";
import type { Turn } from "../store/turns.ts";
import { chargeUnreported, dollarsLeft, overBudget } from "./budget.ts";
import { checkReport, ensureSetup } from "./checks.ts";
import type { ActiveTurn, Core } from "./core.ts";
import { Digest, type Ending } from "./digest.ts";
import { type Agent, checkSession, equip, launchOf, resolveAgent, secretsOf } from "./equip.ts";
import { finishTurn, type TurnRun } from "./finish-turn.ts";
import { isSandboxDeath, KEY_RETRY_MS, keyWaitReason, whenEngineAnswers } from "./patience.ts";
import { composeMessage, historyOf, joinTexts } from "./prompt.ts";
import { recordOrRebuild } from "./record.ts";
import { ensureSandbox, findSandbox } from "./sandboxes.ts";
import { usesSubmodules } from "./submodules.ts";
import { hasWorktree, treeOf } from "./tree.ts";

/** The longest that one read waits for output. Silence is counted in reads, so a sleeping laptop adds none. */
const READ_MS = 5000;

/** Brings the sandbox's git up to date. If a guard refuses, the turn still runs, and its agent is told what to mend. */
async function catchUp(core: Core, task: Task, sandbox: Sandbox, isFirst: boolean): Promise<Sandbox> {
  if (isFirst && !usesSubmodules(treeOf(core.project, task))) return sandbox;
  try {
    return (await recordOrRebuild(core, task.id, sandbox, { boundary: "start" })).sandbox;
  } catch (error) {
    if (!["guard", "bad-objects", "submodule"].includes(errorCode(error) ?? "")) throw error;
    core.store.turns.addNotice(task.id, `Your commits cannot be recorded until this is put right: ${errorText(error)}`);
    return sandbox;
  }
}

async function launch(core: Core, run: TurnRun, agent: Agent): Promise<void> {
  const { store, project } = core;
  const { turn, progress, signal } = run;
  const { settings, harness } = agent;
  let task = store.tasks.get(turn.task);
  const isFirst = task.worktree === null && task.runner === null && !task.unrecorded;
  if (hasWorktree(project, task)) {
    const held = Boolean(core.sandboxes.get(task.id)?.sessions);
    for (const repair of await repairTree(treeOf(project, task), { held, scan: false }))
      store.turns.addNotice(task.id, repair);
  }
  const [started, userFiles] = await Promise.all([
    whenEngineAnswers(run, () => ensureSandbox(core, turn.task, { refresh: true, progress, signal })),
    harness.userFiles(project.env.HOME ?? "/"),
  ]);
  if (isFirst) await assertSound(treeOf(project, task), { nested: false });
  const sandbox = await catchUp(core, task, started, isFirst);
  task = await checkSession(core, sandbox, store.tasks.update(task.id, { unrecorded: 1 }), harness);
  run.secrets = await equip(core, sandbox, task, settings, { folders: harness.homeFolders, files: userFiles });
  const setup = await ensureSetup(core, task.id, { ...run, sandbox });
  if (setup && setup.status !== "passed") store.turns.addNotice(task.id, checkReport(setup));
  signal.throwIfAborted();

  const pending = store.turns.pending(task.id);
  const notices = pending.filter(({ kind }) => kind === "notice");
  let messages = pending.filter(({ kind }) => kind !== "notice");
  const history = task.session || turn.number === 1 ? [] : store.turns.of(task.id);
  if (messages.length === 0 && !harness.conversation) {
    // A program without a session goes on by getting its last message again.
    const sent = history.filter(({ kind, sentIn }) => sentIn !== null && kind !== "notice");
    const last = Math.max(...sent.map(({ sentIn }) => sentIn ?? 0));
    messages = sent.filter(({ sentIn }) => sentIn === last);
  }
  const text = harness.conversation ? composeMessage(task, historyOf(history), notices, messages) : joinTexts(messages);
  const budgetUsd = dollarsLeft(core, settings.limits, task);
  const { files, env, ...program } = harness.turn({ ...launchOf(core, sandbox, task, agent), budgetUsd }, text);
  if (files.length > 0) await equip(core, sandbox, task, settings, { folders: [], files });
  run.turn = store.transaction(() => {
    for (const { id } of [...notices, ...messages]) store.turns.update(id, { sentIn: turn.id });
    store.tasks.update(task.id, { progress: null, lastOutputAt: Date.now() });
    return store.turns.update(turn.id, { cursor: 0, fromCommit: task.head, checks: setup ? [setup] : [] });
  });
  const told: Record<string, string> = harness.conversation
    ? {}
    : { LAZY_NOTICE: joinTexts(notices).slice(-50_000).replaceAll("\0", "") };
  await sandbox.call("start", { id: turn.id, ...program, env: { ...env, ...told } });
}

/** The sandbox of a turn under way. */
async function reach(core: Core, run: TurnRun): Promise<Sandbox> {
  const id = run.turn.task;
  const sandbox = core.sandboxes.get(id) ?? (await whenEngineAnswers(run, () => findSandbox(core, id)));
  if (sandbox) return sandbox;
  throw failed("the task's sandbox stopped during the turn", { code: "turn-lost" });
}

/** Stores the turn's output as it comes, each piece with its number, until the agent has exited. */
async function follow(core: Core, run: TurnRun, active: ActiveTurn): Promise<Exit> {
  const { store } = core;
  const { digest, settings, signal } = run;
  const { id, task: taskId } = run.turn;
  const silenceMs = settings.limits.silence_minutes * 60_000;
  const waitMs = Math.min(READ_MS, silenceMs);
  let [cursor, storedAt, silentMs] = [run.turn.cursor ?? 0, 0, 0];
  const stop = (): void =>
    void reach(core, run)
      .then((sandbox) => sandbox.call("stop", { id }))
      .catch(() => {});
  signal.addEventListener("abort", stop);
  for (;;) {
    if (signal.aborted) stop();
    const sandbox = await reach(core, run);
    const batch = await sandbox.call("read", { id, after: cursor, waitMs }).catch(async (error: unknown) => {
      // An engine that hangs leaves the link open and silent.
      if (errorCode(error) !== "link-lost" && (error as Error).name !== "TimeoutError") throw error;
      sandbox.link.close();
      await sandbox.link.closed;
    });
    if (!batch) continue;
    const events = batch.output.flatMap(({ stream, text }) => digest.take({ stream, text: mask(text, run.secrets) }));
    cursor = batch.output.at(-1)?.seq ?? cursor;
    silentMs = batch.output.length > 0 || active.waits.size > 0 ? 0 : silentMs + waitMs;
    // Output that makes no event need not be stored: reading it again makes none either.
    if (events.length > 0 || (batch.output.length > 0 && Date.now() - storedAt > READ_MS)) {
      storedAt = Date.now();
      store.transaction(() => {
        store.turns.addEvents(run.turn, events);
        store.turns.update(id, { cursor });
        if (digest.heard) store.turns.markRead(run.turn);
        store.tasks.update(taskId, { lastOutputAt: storedAt, session: digest.session });
      });
    }
    if (batch.exit) return batch.exit;
    const task = store.tasks.get(taskId);
    active.reported = digest.usage(task.sessionUsage);
    const spent = overBudget(core, settings.limits, task);
    const silent =
      silentMs >= silenceMs &&
      `the agent was silent for ${count(settings.limits.silence_minutes, "minute")} ([limits] silence_minutes)`;
    if (digest.fatal) stop();
    else if (silent || (spent && !digest.isFinished)) void stopTurn(core, taskId, silent || `${spent}`);
  }
}

function endingOf(error: unknown): Ending {
  return isSandboxDeath(error)
    ? { outcome: "interrupted", problem: errorText(error), trouble: "sandbox" }
    : { outcome: "failed", problem: errorText(error) };
}

/** Runs a working task's turn to its end. After a restart of the daemon, it picks up the one that is under way. */
async function runTurn(core: Core, id: string, active: ActiveTurn): Promise<void> {
  const { store, project } = core;
  const task = store.tasks.get(id);
  const latest = store.turns.latest(id);
  const underWay = latest?.outcome === "running" ? latest : undefined;
  const isStarted = underWay !== undefined && underWay.cursor !== null;
  const agent = isStarted ? undefined : await resolveAgent(core, task).catch((error: Error) => error);
  if (errorCode(agent) === "no-credential" && !underWay?.stopping && !active.aborter.signal.aborted) {
    const reason = keyWaitReason(agent);
    return store.transaction(() => {
      const text = "[interrupted] lazy stopped before the agent started";
      if (underWay) store.turns.update(underWay.id, { outcome: "interrupted", text, endedAt: Date.now() });
      store.tasks.update(id, { status: "queued", reason, progress: null, retryAt: Date.now() + KEY_RETRY_MS });
    });
  }
  const turn: Turn =
    underWay ??
    store.turns.add({ task: id, role: "agent", kind: "turn", text: "", outcome: "running", agent: task.agent });
  if (turn.stopping) active.aborter.abort(new Error(turn.stopping));
  const progress = (text: string): void => {
    store.turns.addEvents(turn, [{ type: "progress", text }]);
    store.tasks.update(id, { progress: text, lastOutputAt: Date.now() });
  };
  let run: TurnRun | undefined;
  let ending: Ending;
  try {
    if (agent instanceof Error) throw agent;
    const settings = agent?.settings ?? inspectSettings(project).agreed;
    const digest = new Digest(agent?.harness ?? harnessOf(resolveProfile(inspectSettings(project).settings, task)));
    run = { turn, settings, digest, secrets: [], progress, signal: active.aborter.signal };
    const spent = agent && overBudget(core, settings.limits, task);
    if (spent) throw failed(spent, { hint: "Raise it to go on." });
    if (agent) await launch(core, run, agent);
    else {
      for (const { event } of store.turns.events(turn.id)) digest.add(event);
      run.secrets = await secretsOf(core, task);
    }
    const exit = await follow(core, run, active);
    // A program without a session shows no sign of reading; having run is all there is.
    if (!digest.harness.conversation) store.turns.markRead(turn);
    ending = digest.judge(exit);
  } catch (error) {
    // The agent may well be running. Its output waits in the spool, and the next tick takes the turn up again.
    if (errorData(error).code === "disk-full" && run && run.turn.cursor !== null) throw error;
    ending = endingOf(error);
    // Whatever else went wrong, no agent may go on working in a task that is said to rest.
    await core.sandboxes
      .get(id)
      ?.call("stop", { id: turn.id })
      .catch(() => {});
  }
  if (run) chargeUnreported(store.tasks.get(id), run.digest, active);
  await finishTurn(core, turn.id, run, ending, active);
}

/** Takes charge of a task that is `working`. */
export function superviseTurn(core: Core, id: string): void {
  const done = Promise.withResolvers<void>();
  const metered = { inputTokens: 0, outputTokens: 0, cachedTokens: 0 };
  const active: ActiveTurn = { aborter: new AbortController(), done: done.promise, waits: new Set(), metered };
  core.turns.set(id, active);
  runTurn(core, id, active)
    // The task is still `working`, so the next tick takes it up again.
    .catch((error: unknown) => core.log(`turn of ${id}: ${errorText(error)}`))
    .finally(() => {
      core.turns.delete(id);
      done.resolve();
      core.schedule();
      core.bell.ring();
    });
}

/** Ends a task's running turn, keeping its work and session. Resolves when that is stored. */
export async function stopTurn(core: Core, id: string, why: string): Promise<void> {
  if (!core.turns.has(id) && core.store.tasks.get(id).status === "working") superviseTurn(core, id);
  const active = core.turns.get(id);
  if (!active) return;
  const turn = core.store.turns.latest(id);
  if (turn?.outcome === "running" && turn.stopping !== why) core.store.turns.update(turn.id, { stopping: why });
  active.aborter.abort(new Error(why));
  await active.done;
}
