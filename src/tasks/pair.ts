import type { Conversation, Invocation } from "../agents/harness.ts";
import { abortable } from "../common/async.ts";
import { errorCode, errorText, failed, refused } from "../common/errors.ts";
import { repairTree } from "../guard/guards.ts";
import type { Exit, TerminalSize } from "../link/protocol.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import { isActive } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Turn } from "../store/turns.ts";
import { captureSessions } from "./capture.ts";
import { checkReport, ensureSetup } from "./checks.ts";
import type { Core } from "./core.ts";
import { type Agent, checkSession, equip, launchOf, resolveAgent } from "./equip.ts";
import { historyOf, joinTexts } from "./prompt.ts";
import { assertNotPairing, assertOpen, halt } from "./queue.ts";
import { recordOrRebuild } from "./record.ts";
import { ensureSandbox } from "./sandboxes.ts";
import { runSession, type SessionClient } from "./session.ts";
import { hasWorktree, treeOf } from "./tree.ts";

/** In the sandbox home. */
export const PIDFILE = "pair.pid";

/** A pairing task's `reason` while the session is a process of the person's own shell, which no daemon holds. */
export const ON_HOST = "outside its container";

const TOOLS_TIMEOUT_MS = 60_000;

const PERSON_IS_HERE = "This is not a supervised turn: the person is in the session with you, so ask them directly.";

export interface PairRequest {
  autonomous: boolean;
  /** Ends a turn that is running or queued. */
  stop: boolean;
  progress(line: string): void;
  signal: AbortSignal;
}

/** A pairing that holds its task, and is ready for its terminal. */
export interface Pairing {
  turn: Turn;
  agent: Agent;
  sandbox: Sandbox;
  invocation: Invocation;
}

/** The sessions that this daemon relays, by task id. */
const relayed = new Map<string, { hangUp: AbortController; ended: Promise<unknown> }>();

/** Refuses unless a person may take the task over. */
export function assertPairable(task: Task, stop: boolean): void {
  assertOpen(task);
  assertNotPairing(task);
  if (!isActive(task.status) || stop) return;
  throw refused(`${task.code} is ${task.status}`, {
    code: "active",
    hint: `Add --yes to stop its turn and pair, or run \`lazy wait ${task.code}\` first.`,
  });
}

/** Ends the task's turn, and makes the repairs that the guards will not make under a pairing. */
export async function takeOver(core: Core, id: string): Promise<void> {
  const task = await halt(core, id, "stopped for a pairing");
  if (!hasWorktree(core.project, task)) return;
  const held = Boolean(core.sandboxes.get(id)?.sessions);
  for (const repair of await repairTree(treeOf(core.project, task), { held, scan: false })) {
    core.store.turns.addNotice(id, repair);
  }
}

/** The status is the lock, and the running turn is what a later daemon finishes. */
export function lockForPairing({ store }: Core, id: string, reason: string | null): Turn {
  return store.transaction(() => {
    const { agent, head } = store.tasks.update(id, { status: "pairing", reason, unattended: 0 });
    const fields = { outcome: "running", agent, fromCommit: head } as const;
    return store.turns.add({ task: id, role: "agent", kind: "pairing", text: "", ...fields });
  });
}

function conversationOf({ agent }: Task, { harness }: Agent): Conversation {
  if (harness.conversation) return harness.conversation;
  throw refused(`the agent ${agent} is a plain command, which has no session to join`, {
    hint: "`lazy shell` opens a shell in the task instead.",
  });
}

/** What the agent is told beyond a turn's instructions. Only a new session needs the task explained. */
function briefing(core: Core, task: Task): string[] {
  if (task.kind === "builder") return [];
  if (task.session) return [PERSON_IS_HERE];
  const waiting = joinTexts(core.store.turns.pending(task.id).filter(({ role }) => role === "human"));
  return [
    PERSON_IS_HERE,
    `The goal of this task: ${task.goal}`,
    historyOf(core.store.turns.of(task.id)),
    waiting && `What the person has asked for:\n${waiting}`,
  ].filter(Boolean);
}

/** An agent's terminal opens without a word when a tool server is dead, so it is tried first. */
async function assertTools(sandbox: Sandbox): Promise<void> {
  const argv = [sandbox.hello.executable, "mcp"];
  const { code, output } = await sandbox.call("run", { argv, env: {}, timeoutMs: TOOLS_TIMEOUT_MS });
  if (code === 0) return;
  throw failed("the lazy_* tools did not start, so no session was opened", {
    details: output.trim().split("\n"),
    hint: "`lazy doctor --probe` looks for the cause.",
  });
}

/** Readies the task's sandbox and session, and then locks the task. The caller holds it. */
export async function beginPairing(core: Core, held: Task, request: PairRequest): Promise<Pairing> {
  const { id } = held;
  const { progress, signal } = request;
  assertPairable(held, request.stop);
  const agent = await resolveAgent(core, held);
  const { settings, harness } = agent;
  const conversation = conversationOf(held, agent);
  await takeOver(core, id);
  const found = await ensureSandbox(core, id, { refresh: true, progress, signal });
  // It is the slowest step, so it runs beside the others.
  const tried = assertTools(found);
  tried.catch(() => {});
  const { sandbox } = await recordOrRebuild(core, id, found, { boundary: "start" }).catch((error: unknown) => {
    // A refusal must not keep a person out: the session is where they put it right.
    if (errorCode(error) !== "guard" && errorCode(error) !== "bad-objects") throw error;
    progress(errorText(error));
    return { sandbox: found };
  });
  const task = await checkSession(core, sandbox, core.store.tasks.get(id), harness);
  const launch = launchOf(core, sandbox, task, agent);
  const instructions = [launch.instructions, ...briefing(core, task)].join("\n\n");
  const invocation = conversation.interactive({ ...launch, instructions }, request);
  const files = [...(await harness.userFiles(core.project.env.HOME ?? "/")), ...invocation.files];
  const secrets = await equip(core, sandbox, task, settings, { folders: harness.homeFolders, files });
  const [setup] = await Promise.all([
    task.kind === "task" ? ensureSetup(core, id, { sandbox, settings, secrets, progress, signal }) : undefined,
    sandbox === found ? tried : assertTools(sandbox),
    // Whatever a later capture adds to this one was said in the pairing.
    captureSessions(core, task, conversation, sandbox, Date.now()),
  ]);
  if (setup && setup.status !== "passed") progress(checkReport(setup));
  signal.throwIfAborted();
  const name = task.kind === "builder" ? "the builder" : task.code;
  progress(
    task.session
      ? `Resuming the ${task.agent} session of ${name}, with its history.`
      : `Starting a fresh ${task.agent} session: ${name} has none to resume.`,
  );
  return { turn: lockForPairing(core, id, null), agent, sandbox, invocation };
}

/** Joins a person's terminal to the pairing's program, until it exits or is hung up on. */
export function relayPairing(
  core: Core,
  { turn, sandbox, invocation }: Pairing,
  terminal: { size: TerminalSize | null; env: Record<string, string> },
  client: SessionClient,
): Promise<Exit> {
  const hangUp = new AbortController();
  const env = { ...terminal.env, ...invocation.env };
  const start = { argv: invocation.argv, env, terminal: terminal.size, pidfile: PIDFILE };
  const receive: SessionClient["receive"] = () => abortable(client.receive(), hangUp.signal).catch(() => undefined);
  // A command that is suspended takes no output, which must not keep its session from ending.
  const send: SessionClient["send"] = (message) => abortable(client.send(message), hangUp.signal).catch(() => {});
  const exit = runSession(core, turn.task, sandbox, start, { send, receive });
  relayed.set(turn.task, { hangUp, ended: exit.catch(() => {}) });
  return exit.finally(() => relayed.delete(turn.task));
}

/** Ends a pairing's program, whatever became of its pidfile, if this daemon still relays it. */
export async function hangUpPairing(id: string): Promise<void> {
  const session = relayed.get(id);
  session?.hangUp.abort();
  await session?.ended;
}
