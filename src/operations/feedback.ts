import * as z from "zod";
import { errorData, LazyError, refused } from "../common/errors.ts";
import { plainName } from "../config/schema.ts";
import { inspectSettings, resolveProfile } from "../config/settings.ts";
import { isActive } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Turn } from "../store/turns.ts";
import { type Core, withTask } from "../tasks/core.ts";
import { checkLaunch } from "../tasks/equip.ts";
import { PREEMPTED } from "../tasks/finish-turn.ts";
import { assertNotPairing, assertOpen, enqueue, halt } from "../tasks/queue.ts";
import { stopTurn } from "../tasks/turn.ts";
import { type Caller, defineOperation, EVERYONE, longText, senderOf, taskName, writableTask } from "./operation.ts";
import { type TaskView, viewOf } from "./views.ts";

/** What agents and the builder may leave waiting for one task. */
const MAX_UNREAD = 100;

/** Counts a turn that no person asked for, and refuses past the limit. A person's word starts the count again. */
export function attend(core: Core, task: Task, caller: Caller): void {
  if (caller.role === "person") {
    core.store.tasks.update(task.id, { unattended: 0, resolves: 0 });
    return;
  }
  const limit = inspectSettings(core.project).agreed.limits.max_unattended_turns;
  if (task.unattended >= limit) {
    throw refused(`${task.code} has had ${limit} turns with no word from a person ([limits] max_unattended_turns)`, {
      hint: "Ask the person.",
    });
  }
  core.store.tasks.update(task.id, { unattended: task.unattended + 1 });
}

function storeMessage(core: Core, task: Task, kind: "feedback" | "comment", text: string, caller: Caller): Turn {
  const { store } = core;
  assertOpen(task);
  return store.transaction(() => {
    const last = store.turns.pending(task.id).at(-1);
    // The same command again, after its launch was refused, is one message and not two.
    if (kind === "feedback" && !isActive(task.status) && last?.kind === kind && last.text === text) return last;
    if (caller.role !== "person" && store.turns.pending(task.id).length >= MAX_UNREAD)
      throw refused(`${task.code} has ${MAX_UNREAD} unread messages`, { hint: "Let it have a turn first." });
    if (kind === "feedback") attend(core, task, caller);
    if (kind === "feedback") store.requests.closeQuestions(task.id);
    return store.turns.add({ task: task.id, role: "human", kind, text, pending: 1, agent: senderOf(core, caller) });
  });
}

export const unblock = defineOperation({
  description: "Give a task feedback, which starts its next turn. On a working task it follows the current turn.",
  roles: EVERYONE,
  input: z.strictObject({
    task: taskName,
    message: longText,
    now: z.boolean().optional().describe("End the running turn instead of waiting for it"),
    agent: plainName.optional().describe("Hand the task, with its history, to another agent"),
    model: plainName.optional(),
    effort: plainName.optional(),
    reviewed: z
      .string()
      .regex(/^[0-9a-f]{40,64}$/)
      .optional()
      .describe("The commit that this feedback is about"),
  }),
  async run(core, { message, now, agent, model, effort, reviewed, ...input }, caller): Promise<TaskView> {
    const { store } = core;
    const asked = writableTask(core, input.task, caller);
    if (agent && caller.role === "agent") throw refused("a subtask of yours keeps your agent", { code: "forbidden" });
    if (agent) resolveProfile(inspectSettings(core.project).settings, { agent });
    const stored = storeMessage(core, asked, "feedback", message, caller);
    if (caller.role === "person")
      store.tasks.update(asked.id, { reviewed: reviewed ?? store.turns.latest(asked.id)?.toCommit ?? undefined });
    await withTask(core, asked.id, async (held) => {
      assertOpen(held);
      assertNotPairing(held);
      const isNewAgent = agent !== undefined && agent !== held.agent;
      if (isNewAgent && held.status === "working" && !now) {
        throw refused(`${held.code} is working, so its agent cannot change`, {
          hint: "Add --now, or wait for the turn to end.",
        });
      }
      await checkLaunch(core, { ...held, agent: agent ?? held.agent });
      // A turn that is still being launched will carry the message itself.
      if (now && (isNewAgent || store.turns.get(stored.id).sentIn === null)) await stopTurn(core, held.id, PREEMPTED);
      const handover = isNewAgent ? { agent, model: null, effort: null, session: null, sessionUsage: null } : {};
      store.tasks.update(held.id, handover);
      const task = store.tasks.update(held.id, { model, effort });
      if (!isActive(task.status) && store.turns.get(stored.id).pending) enqueue(core, task);
    }).catch((error: unknown) => {
      const data = errorData(error);
      throw new LazyError({
        ...data,
        hint: [data.hint, "Your message is kept for the task's next turn."].filter(Boolean).join("\n"),
      });
    });
    return viewOf(store, asked.id);
  },
});

export const comment = defineOperation({
  description: "Leave a message for a task's next turn, without starting one.",
  roles: EVERYONE,
  input: z.strictObject({ task: taskName, message: longText }),
  run(core, input, caller): TaskView {
    const task = writableTask(core, input.task, caller);
    storeMessage(core, task, "comment", input.message, caller);
    return viewOf(core.store, task.id);
  },
});

export const stop = defineOperation({
  description: "End a task's running turn. Its work and session are kept.",
  roles: EVERYONE,
  input: z.strictObject({ task: taskName }),
  async run(core, input, caller): Promise<TaskView & { stopped: boolean }> {
    const { id } = writableTask(core, input.task, caller);
    const stopped = await withTask(core, id, async (task) => {
      assertNotPairing(task);
      await halt(core, id, `stopped by ${senderOf(core, caller) ?? "you"}`);
      return isActive(task.status) || task.retryAt !== null;
    });
    return { ...viewOf(core.store, id), stopped };
  },
});

export const resume = defineOperation({
  description: "Go on with a task whose turn was interrupted.",
  roles: EVERYONE,
  input: z.strictObject({ task: taskName }),
  async run(core, input, caller): Promise<TaskView> {
    const { id } = writableTask(core, input.task, caller);
    await withTask(core, id, async (task) => {
      assertOpen(task);
      assertNotPairing(task);
      // A task that is in the queue keeps its place.
      if (task.status === "working" || (task.status === "queued" && task.retryAt === null)) return;
      if (task.status === "blocked" && !core.store.turns.pending(id).some(({ kind }) => kind !== "notice")) {
        throw refused(`${task.code} has finished its turn, so there is nothing to resume`, {
          hint: `Give it feedback with \`lazy unblock ${task.code} -m <feedback>\`.`,
        });
      }
      await checkLaunch(core, task);
      attend(core, task, caller);
      enqueue(core, core.store.tasks.get(id));
    });
    return viewOf(core.store, id);
  },
});
