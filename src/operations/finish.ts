import * as z from "zod";
import { refused } from "../common/errors.ts";
import { type Accepted, acceptTask } from "../tasks/accept.ts";
import { type Core, withTask } from "../tasks/core.ts";
import { clearOut, endTask } from "../tasks/end.ts";
import { checkLaunch } from "../tasks/equip.ts";
import { assertOpen } from "../tasks/queue.ts";
import { reopenTask } from "../tasks/reopen.ts";
import { type SyncResult, syncTask } from "../tasks/sync.ts";
import { takeDown } from "../tasks/take-down.ts";
import { type Caller, defineOperation, EVERYONE, longText, taskName, writableTask } from "./operation.ts";
import { type TaskView, viewOf } from "./views.ts";

const oneTask = z.strictObject({ task: taskName });

export const sync = defineOperation({
  description: "Merge a task's target into it. Conflicts go to its agent, in a new turn.",
  roles: EVERYONE,
  input: oneTask,
  async run(core, input, caller): Promise<TaskView & SyncResult> {
    const { id } = writableTask(core, input.task, caller);
    const result = await withTask(core, id, (task) => syncTask(core, task));
    return { ...viewOf(core.store, id), ...result };
  },
});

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
    approveFiles: z.array(z.string()).optional(),
    resolve: z.boolean().optional().describe("Send a conflict or a failed check back to its agent"),
  }),
  async run(core, { task: name, ...options }, caller): Promise<TaskView & Accepted> {
    const { id } = writableTask(core, name, caller);
    const { progress, signal, sign } = caller;
    const accepted = await withTask(core, id, (task) => {
      if (caller.role !== "person" && !task.parent) {
        throw refused(`only a person can land ${task.code} on ${task.target}`, {
          code: "forbidden",
          hint: `Ask them to run \`lazy accept ${task.code}\`.`,
        });
      }
      return acceptTask(core, task, { ...options, progress, signal, sign });
    });
    return { ...viewOf(core.store, id), ...accepted };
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
    await endTask(core, id, { status: "abandoned", note: input.reason ? `${verb}: ${input.reason}` : `${verb}.` });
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

export const redo = defineOperation({
  description: "Start a task again from its target's tip, with its prompt, the feedback so far and what was learned.",
  roles: ["person", "builder"],
  input: oneTask,
  async run(core, input): Promise<TaskView> {
    const { store } = core;
    const { id } = store.tasks.resolve(input.task);
    await withTask(core, id, async (task) => {
      assertOpen(task);
      const child = store.tasks
        .children(id)
        .find(({ head, status }) => head && status !== "complete" && status !== "abandoned");
      if (child)
        throw refused(`${child.code} builds on the work of ${task.code}`, {
          hint: `Accept or close ${child.code} first.`,
        });
      await checkLaunch(core, task);
      await clearOut(core, task, "the task starts again");
      store.tasks.update(id, { intent: { type: "take-down", restart: true } });
      await takeDown(core, id);
    });
    // Cleaning up, which queues the new turn, is next in line for the task.
    await withTask(core, id, () => {});
    return viewOf(store, id);
  },
});
