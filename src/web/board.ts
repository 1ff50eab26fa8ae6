import { basename } from "node:path";
import * as z from "zod";
import { HARNESS_NAMES } from "../config/schema.ts";
import { inspectSettings } from "../config/settings.ts";
import { list } from "../operations/list.ts";
import { defineOperation, defineQuery, perform } from "../operations/operation.ts";
import { type TaskView, taskView } from "../operations/views.ts";

/** A busy agent changes its task many times a second. Changes that come this close together go as one. */
const PAUSE_MS = 100;

export const board = defineOperation({
  description: "Stream lists of tasks: the open ones, the finished ones, and from then on those that change.",
  roles: ["person"],
  readOnly: true,
  input: z.strictObject({}),
  async run(core, _, caller): Promise<void> {
    const { store } = core;
    const changed = new Set<string>();
    const unsubscribe = store.subscribe((ids) => {
      for (const id of ids) changed.add(id);
      core.bell.ring();
    });
    const current = (id: string): TaskView[] =>
      store.tasks.where("id = ? AND kind = 'task'", id).map((task) => taskView(task, store.requests.questions(id)));
    try {
      await caller.emit?.(await perform(list, core, {}, caller));
      await caller.emit?.(await perform(list, core, { status: ["complete", "abandoned"] }, caller));
      while (await core.bell.until(() => changed.size > 0, caller.signal)) {
        const tasks = [...changed].flatMap(current);
        changed.clear();
        await caller.emit?.(tasks);
        await Bun.sleep(PAUSE_MS);
      }
    } finally {
      unsubscribe();
    }
  },
});

export const overview = defineQuery({
  description: "The project's name, and the agents that a task can have.",
  roles: ["person"],
  input: z.strictObject({}),
  run({ project }): { name: string; agents: string[] } {
    const { agent, agents } = inspectSettings(project).settings;
    const builtIn = HARNESS_NAMES.filter((name) => name !== "command");
    return { name: basename(project.root), agents: [...new Set([agent.agent_id, ...Object.keys(agents), ...builtIn])] };
  },
});
