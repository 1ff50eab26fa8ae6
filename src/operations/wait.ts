import * as z from "zod";
import type { TurnEvent } from "../store/events.ts";
import { isActive } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "../tasks/core.ts";
import { prerequisiteOf } from "../tasks/queue.ts";
import { type Caller, defineOperation, EVERYONE, taskName, writableTask } from "./operation.ts";
import { type TaskView, type TurnView, turnView, viewOf } from "./views.ts";

const EVENTS_AT_ONCE = 500;

export interface Rested extends TaskView {
  /** Its latest turn or pairing. */
  turn: TurnView | null;
}

export type WatchItem = { type: "turn"; turn: TurnView; messages: TurnView[] } | TurnEvent;

function rested({ store }: Core, id: string): Rested {
  const turn = store.turns.latestNumbered(id);
  return { ...viewOf(store, id), turn: turn ? turnView(turn) : null };
}

/** While an agent waits, its slot is free for the tasks that it waits for. */
function waitWithoutSlot(core: Core, caller: Caller, isOver: () => boolean, signal: AbortSignal): Promise<boolean> {
  const turn = caller.task ? core.turns.get(caller.task) : undefined;
  turn?.waits.add(isOver);
  if (turn) core.schedule();
  return core.bell
    .until(isOver, signal)
    .catch(() => false)
    .finally(() => turn?.waits.delete(isOver));
}

/** It is queued behind a task that only an accept can move on. An agent that waited for that would wait for itself. */
function needsAccept(core: Core, task: Task): boolean {
  const first = task.status === "queued" && prerequisiteOf(core, task);
  return Boolean(first && (!isActive(first.status) || needsAccept(core, first)));
}

export const wait = defineOperation({
  description:
    "Wait until tasks have ended their turns, or are queued behind one that needs accepting. Returns each one's latest reply.",
  roles: EVERYONE,
  readOnly: true,
  input: z.strictObject({
    tasks: z.array(taskName).min(1).max(10_000),
    any: z.boolean().optional().describe("Return when the first is done"),
    timeout: z.number().nonnegative().max(2_000_000).optional().describe("Seconds"),
  }),
  async run(core, input, caller): Promise<{ timedOut: boolean; tasks: Rested[] }> {
    const ids = input.tasks.map((name) => writableTask(core, name, caller).id);
    const said = new Map<string, string>();
    const isResting = (task: Task): boolean => {
      const line = task.status === "queued" ? task.reason : task.progress;
      if (line && said.get(task.id) !== line) caller.progress(ids.length > 1 ? `${task.code}: ${line}` : line);
      said.set(task.id, line ?? "");
      return !isActive(task.status) || (caller.role !== "person" && needsAccept(core, task));
    };
    const isOver = (): boolean => {
      const states = ids.map((id) => isResting(core.store.tasks.get(id)));
      return input.any ? states.includes(true) : !states.includes(false);
    };
    const limit = input.timeout === undefined ? [] : [AbortSignal.timeout(input.timeout * 1000)];
    const over = await waitWithoutSlot(core, caller, isOver, AbortSignal.any([caller.signal, ...limit]));
    return { timedOut: !over, tasks: ids.map((id) => rested(core, id)) };
  },
});

export const watch = defineOperation({
  description: "Stream a task's current or latest turn, and those that follow it, until the task rests.",
  roles: ["person"],
  readOnly: true,
  input: z.strictObject({
    task: taskName,
    after: z.object({ turn: z.number(), event: z.number() }).optional().describe("Where an earlier stream broke off"),
  }),
  async run(core, input, { emit, signal }): Promise<Rested> {
    const { turns, tasks } = core.store;
    const { id } = tasks.resolve(input.task);
    const latest = turns.latest(id);
    const isStale = latest?.outcome !== "running" && isActive(tasks.get(id).status);
    let at = input.after ?? { turn: latest ? latest.id - Number(!isStale) : 0, event: Number.MAX_SAFE_INTEGER };
    const next = (): { item: WatchItem; at: typeof at }[] | false | null => {
      const events = turns.events(at.turn, at.event, EVENTS_AT_ONCE);
      if (events.length > 0)
        return events.map((stored) => ({ item: stored.event, at: { turn: at.turn, event: stored.id } }));
      const [turn] = turns.where("task = ? AND kind = 'turn' AND id > ? ORDER BY id LIMIT 1", id, at.turn);
      if (!turn) return isActive(tasks.get(id).status) ? false : null;
      const carried = "task = ? AND kind != 'notice' AND (sentIn = ? OR (pending AND id < ?)) ORDER BY id";
      const messages = turns.where(carried, id, turn.id, turn.id).map(turnView);
      return [{ item: { type: "turn", turn: turnView(turn), messages }, at: { turn: turn.id, event: 0 } }];
    };
    for (let batch = await core.bell.until(next, signal); batch; batch = await core.bell.until(next, signal)) {
      at = batch.at(-1)?.at ?? at;
      await emit?.({ items: batch.map(({ item }) => item), at });
    }
    return rested(core, id);
  },
});
