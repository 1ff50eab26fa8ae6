import * as z from "zod";
import { refused } from "../common/errors.ts";
import { branchTip } from "../git/refs.ts";
import { isActive, isFinished } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import { type Accepted, acceptTask } from "../tasks/accept.ts";
import { type Core, withTask } from "../tasks/core.ts";
import { clearOut, endTask, withoutLandings } from "../tasks/end.ts";
import { checkLaunch } from "../tasks/equip.ts";
import { assertOpen } from "../tasks/queue.ts";
import { reopenTask } from "../tasks/reopen.ts";
import { type SyncResult, syncTask } from "../tasks/sync.ts";
import { takeDown } from "../tasks/take-down.ts";
import { attend } from "./feedback.ts";
import { type Caller, defineOperation, EVERYONE, longText, taskName, writableTask } from "./operation.ts";
import { type TaskView, viewOf } from "./views.ts";

const oneTask = z.strictObject({ task: taskName });

export const sync = defineOperation({
  description: "Merge a task's target into it. Conflicts go to its agent, in a new turn.",
  roles: EVERYONE,
  input: oneTask,
  async run(core, input, caller): Promise<TaskView & SyncResult> {
    const { id } = writableTask(core, input.task, caller);
    const result = await withTask(core, id, async (task) => {
      if (caller.role !== "person") attend(core, task, caller);
      const synced = await syncTask(core, task);
      if (synced.result !== "resolving") core.store.tasks.update(id, { unattended: task.unattended });
      return synced;
    });
    return { ...viewOf(core.store, id), ...result };
  },
});

/** Open tasks, by code: its subtasks, which now land on its target, and the other attempts of its set. */
interface Aftermath {
  subtasks: string[];
  rivals: string[];
}

const openCodes = (tasks: Task[]): string[] => tasks.flatMap(({ code, status }) => (isFinished(status) ? [] : [code]));

export const accept = defineOperation({
  description: "Land a subtask on its parent's branch, as one commit. Only a person can land on any other branch.",
  roles: EVERYONE,
  input: z.strictObject({
    task: taskName,
    merge: z.boolean().optional().describe("Keep its commits"),
    message: longText.optional(),
    reviewed: z
      .string()
      .regex(/^[0-9a-f]{7,64}$/)
      .optional()
      .describe("Refuse unless it is still at this commit, the `to` of lazy_diff"),
    approveFiles: z.array(z.string()).optional().meta({ forPerson: true }),
    resolve: z.boolean().optional().describe("Send a conflict or a failed check back to its agent"),
  }),
  async run(core, { task: name, ...options }, caller): Promise<TaskView & Accepted & Aftermath> {
    const { id } = writableTask(core, name, caller);
    const { progress, signal, sign } = caller;
    const subtasks = openCodes(core.store.tasks.children(id));
    const accepted = await withTask(core, id, (task) => {
      // Its parent may have ended while this waited.
      writableTask(core, id, caller);
      if (caller.role !== "person" && !task.parent) {
        throw refused(`only a person can land ${task.code} on ${task.target}`, {
          code: "forbidden",
          hint: `Ask them to run \`lazy accept ${task.code}\`.`,
        });
      }
      return acceptTask(core, task, { ...options, progress, signal, sign });
    });
    const view = viewOf(core.store, id);
    const rivals = view.attemptOf ? openCodes(core.store.tasks.attempts(view.attemptOf)) : [];
    return { ...view, ...accepted, subtasks, rivals };
  },
});

const ending = z.strictObject({ task: taskName, reason: longText.optional() });

async function abandon(
  core: Core,
  verb: string,
  input: z.output<typeof ending>,
  caller: Caller,
): Promise<TaskView & { already: boolean }> {
  const { id } = writableTask(core, input.task, caller);
  const already = await withTask(core, id, async (task) => {
    if (task.status === "abandoned") return true;
    assertOpen(task);
    await clearOut(core, task, `the task was ${verb.toLowerCase()}`);
    const note = input.reason ? `${verb}: ${input.reason}` : `${verb}.`;
    await withoutLandings(core, task, caller.progress, () => endTask(core, id, { status: "abandoned", note }));
    return false;
  });
  return { ...viewOf(core.store, id), already };
}

export const reject = defineOperation({
  description: "Turn a task's work down. It is kept on its branch.",
  roles: EVERYONE,
  input: ending,
  run: (core, input, caller) => abandon(core, "Rejected", input, caller),
});

export const close = defineOperation({
  description: "End a task that is not needed. Its work is kept on its branch.",
  roles: EVERYONE,
  input: ending,
  run: (core, input, caller) => abandon(core, "Closed", input, caller),
});

export const reopen = defineOperation({
  description: "Bring back a task that was rejected or closed.",
  roles: ["person", "builder"],
  input: oneTask,
  async run(core, input): Promise<TaskView & { already: boolean }> {
    const { id } = core.store.tasks.resolve(input.task);
    const already = await withTask(core, id, async (task) => {
      if (task.status === "complete") assertOpen(task);
      if (task.status === "abandoned") await reopenTask(core, task);
      return task.status !== "abandoned";
    });
    return { ...viewOf(core.store, id), already };
  },
});

function assertNoHeirs({ store }: Core, { id, code }: Task): void {
  const child = store.tasks.children(id).find(({ head, status }) => isActive(status) || (head && !isFinished(status)));
  if (child)
    throw refused(`${child.code} builds on the work of ${code}`, { hint: `Accept or close ${child.code} first.` });
}

export const redo = defineOperation({
  description: "Start a task again from its target's tip, with its prompt, the feedback so far and what was learned.",
  roles: ["person", "builder"],
  input: oneTask,
  async run(core, input, caller): Promise<TaskView> {
    const { store } = core;
    const { id } = store.tasks.resolve(input.task);
    await withTask(core, id, async (task) => {
      assertOpen(task);
      assertNoHeirs(core, task);
      await checkLaunch(core, task);
      attend(core, task, caller);
      await clearOut(core, task, "the task starts again");
      // Its agent could start a subtask until it was stopped.
      assertNoHeirs(core, task);
      await withoutLandings(core, task, caller.progress, async () => {
        // An abandoned subtask may be reopened, and must not bring the earlier attempt back with it.
        const tip = await branchTip(core.git, task.branch);
        for (const child of store.tasks.children(id).filter(({ status, head }) => status === "abandoned" && head))
          store.tasks.update(child.id, { fork: child.fork ?? tip });
        store.tasks.update(id, { intent: { type: "take-down", restart: true } });
        await takeDown(core, id);
      });
    });
    // Cleaning up, which queues the new turn, is next in line for the task.
    await withTask(core, id, () => {});
    return viewOf(store, id);
  },
});
