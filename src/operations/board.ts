import * as z from "zod";
import { isActive } from "../store/status.ts";
import { defineOperation } from "./operation.ts";
import { type TaskView, taskView } from "./views.ts";

/** Changes that come faster than this go out together. */
const BATCH_MS = 50;

export const board = defineOperation({
  description: "Stream the open tasks, and then each task that changes, as arrays of tasks.",
  roles: ["person"],
  readOnly: true,
  input: z.strictObject({
    known: z.array(z.string()).optional().describe("Ids from an earlier stream, sent again even if they have finished"),
    untilRest: z.boolean().optional().describe("End once no task is queued or working"),
  }),
  async run({ store, bell }, { known = [], untilRest }, { emit, signal }): Promise<null> {
    const changed = new Set([...known, ...store.tasks.open().map(({ id }) => id)]);
    const active = new Set<string>();
    const unsubscribe = store.subscribe((ids) => {
      for (const id of ids) changed.add(id);
      bell.ring();
    });
    try {
      for (;;) {
        const tasks = [...changed].flatMap((id) => store.tasks.where("id = ? AND kind = 'task'", id));
        changed.clear();
        for (const { id, status } of tasks) active[isActive(status) ? "add" : "delete"](id);
        await emit?.(tasks.map((task): TaskView => taskView(task, store.requests.questions(task.id))));
        if (untilRest && active.size === 0 && changed.size === 0) return null;
        await Bun.sleep(BATCH_MS);
        await bell.until(() => changed.size > 0, signal);
      }
    } finally {
      unsubscribe();
    }
  },
});
