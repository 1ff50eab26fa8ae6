import * as z from "zod";
import { needsPerson, OPEN_STATUSES, STATUSES } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Reader } from "../tasks/core.ts";
import { defineQuery, EVERYONE } from "./operation.ts";
import { type TaskView, taskView } from "./views.ts";

/** A list measures this many stale tasks itself. The daemon's tick does the rest. */
const MEASURED_AT_ONCE = 12;
const MEASURED_AMONG = 200;

/** Whether `refreshStandings` looks at the task. */
export const isMeasured = (task: Task): boolean => needsPerson(task.status) && task.worktree !== null;

/** Measures, in these objects only, the resting tasks whose branch or target has moved. */
export async function refreshStandings({ git }: Reader, tasks: Task[]): Promise<void> {
  const resting = tasks.filter(isMeasured).slice(-MEASURED_AMONG);
  if (resting.length > 0) {
    const { remeasure } = await import("../tasks/revision.ts");
    for (const [task, standing] of await remeasure(git, resting, MEASURED_AT_ONCE)) task.standing = standing;
  }
}

export const list = defineQuery({
  description: "List the project's tasks, oldest first. Finished ones only with `all`.",
  roles: EVERYONE,
  input: z.strictObject({
    all: z.boolean().optional(),
    status: z.array(z.enum(STATUSES)).optional().describe("Only tasks in these states"),
  }),
  async run(reader, { all, status }): Promise<TaskView[]> {
    const { store } = reader;
    const tasks = store.tasks
      .inStatus(...(status ?? (all ? STATUSES : OPEN_STATUSES)))
      .filter(({ kind }) => kind === "task");
    await refreshStandings(reader, tasks);
    const questions = store.requests.allQuestions();
    return tasks.map((task) => taskView(task, questions.get(task.id)));
  },
});
