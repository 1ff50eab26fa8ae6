import * as z from "zod";
import { withTask } from "../tasks/core.ts";
import { prepareSubmission, type Submission } from "../tasks/submit.ts";
import { defineOperation, taskName } from "./operation.ts";
import { type TaskView, viewOf } from "./views.ts";

export const submission = defineOperation({
  description: "Check a task's work and name the commit to push. The daemon never talks to a forge itself.",
  roles: ["person"],
  input: z.strictObject({ task: taskName, squash: z.boolean() }),
  async run(core, input): Promise<TaskView & Submission> {
    const { id } = core.store.tasks.resolve(input.task);
    const ready = await withTask(core, id, (task) => prepareSubmission(core, task, input.squash));
    return { ...viewOf(core.store, id), ...ready };
  },
});
