import * as z from "zod";
import { refused } from "../common/errors.ts";
import { plainName } from "../config/schema.ts";
import { inspectSettings } from "../config/settings.ts";
import { isActive } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import { creators } from "../tasks/budget.ts";
import { type Core, withTask } from "../tasks/core.ts";
import { agentFor, createTask, type TaskRequest } from "../tasks/create.ts";
import { checkLaunch } from "../tasks/equip.ts";
import { assertOpen, enqueue } from "../tasks/queue.ts";
import { settle } from "../tasks/record.ts";
import { type Caller, defineOperation, EVERYONE, longText, senderOf, taskName, writableTask } from "./operation.ts";
import { type TaskView, viewOf } from "./views.ts";

export const taskRequest = z.strictObject({
  goal: longText.optional().describe("One line, which becomes the commit's subject. Default: the prompt's first line"),
  prompt: longText.optional().describe("Everything that its agent needs to know"),
  code: z.string().optional().describe("A short name, such as fix-login"),
  agent: plainName.optional().describe("A profile's name"),
  model: plainName.optional(),
  effort: plainName.optional(),
  parent: z
    .string()
    .min(1)
    .max(1000)
    .optional()
    .describe("The task or branch to land on. An agent's tasks are its own subtasks"),
  after: taskName.optional().describe("Start only once this task is accepted"),
  checkout: z.string().optional().meta({ forPerson: true }),
});

/** What a caller may ask for. An agent makes only subtasks of its own, within the limits. */
export function allowedRequest(core: Core, input: z.output<typeof taskRequest>, caller: Caller): TaskRequest {
  if (caller.role === "person") return input;
  const request = { ...input, checkout: undefined, sender: senderOf(core, caller) };
  if (caller.role === "builder") return request;
  const own = core.store.tasks.get(caller.task ?? "");
  if (input.parent && input.parent !== own.code)
    throw refused("you can create only subtasks of your own task", { code: "forbidden" });
  // Another profile could hand the subtask a credential or an endpoint that its parent was not given.
  if (input.agent && input.agent !== own.agent)
    throw refused(`a subtask of yours uses your agent, ${own.agent}`, { code: "forbidden" });
  const { max_depth: depth, max_children: children } = inspectSettings(core.project).agreed.limits;
  if (creators(core, own).length > depth)
    throw refused(`subtasks may be ${depth} levels deep ([limits] max_depth)`, { hint: "Do this part yourself." });
  if (core.store.tasks.where("creator = ?", own.id).length >= children) {
    throw refused(`a task may have ${children} subtasks ([limits] max_children)`, { hint: "Do this part yourself." });
  }
  return { ...request, agent: undefined, parent: own.code, creator: own.id };
}

/** Counting an agent's subtasks and adding one are one step. */
function add(core: Core, input: z.output<typeof taskRequest>, caller: Caller): Promise<Task> {
  return core.locks.task.run(`create for ${caller.task}`, () => createTask(core, allowedRequest(core, input, caller)));
}

/** Queues a task's first turn. A subtask starts from everything that its parent has committed. */
export async function startTask(core: Core, id: string): Promise<TaskView> {
  await withTask(core, id, async (task) => {
    if (task.status !== "backlog") return;
    if (task.parent && core.store.tasks.get(task.parent).worktree) await settle(core, task.parent);
    enqueue(core, task);
  });
  return viewOf(core.store, id);
}

export const create = defineOperation({
  description: "Add a task to the backlog without starting it.",
  roles: EVERYONE,
  input: taskRequest,
  run: async (core, input, caller): Promise<TaskView> => viewOf(core.store, (await add(core, input, caller)).id),
});

export const start = defineOperation({
  description: "Start a task that is in the backlog. Returns at once; use lazy_wait for its result.",
  roles: EVERYONE,
  input: z.strictObject({ task: taskName }),
  async run(core, input, caller): Promise<TaskView> {
    const task = writableTask(core, input.task, caller);
    assertOpen(task);
    if (task.status !== "backlog" && !isActive(task.status)) {
      const next =
        task.status === "interrupted" ? `lazy resume ${task.code}` : `lazy unblock ${task.code} -m <feedback>`;
      throw refused(`${task.code} has already started, and is ${task.status}`, { hint: `Run \`${next}\`.` });
    }
    await checkLaunch(core, task, caller.progress);
    return startTask(core, task.id);
  },
});

export const run = defineOperation({
  description:
    "Create a task and start it. A subtask sees what its parent has committed. Returns at once; use lazy_wait for its result.",
  roles: EVERYONE,
  input: taskRequest,
  async run(core, input, caller): Promise<TaskView> {
    await checkLaunch(core, { agent: agentFor(core, allowedRequest(core, input, caller)) }, caller.progress);
    return startTask(core, (await add(core, input, caller)).id);
  },
});
