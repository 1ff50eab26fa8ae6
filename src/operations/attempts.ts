import * as z from "zod";
import { refused, usage } from "../common/errors.ts";
import { plainName } from "../config/schema.ts";
import { inspectSettings, resolveProfile } from "../config/settings.ts";
import { branchTip } from "../git/refs.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "../tasks/core.ts";
import { agentFor, codeFor, createTask, type TaskRequest } from "../tasks/create.ts";
import { checkLaunch } from "../tasks/equip.ts";
import { prerequisiteOf } from "../tasks/queue.ts";
import { settle } from "../tasks/record.ts";
import { MAX_ATTEMPTS } from "./compare.ts";
import { allowedRequest, startTask, taskRequest } from "./create.ts";
import { defineOperation } from "./operation.ts";
import type { TaskView } from "./views.ts";

/** Each attempt's agent, and the end of its code: the agent where they differ, and a number where one repeats. */
function lineUp(agents: (string | undefined)[]): Pick<TaskRequest, "agent" | "suffix">[] {
  const names = agents.map((agent) => (new Set(agents).size > 1 ? `-${codeFor(agent ?? "")}` : ""));
  return names.map((name, index) => {
    const repeats = names.indexOf(name) !== names.lastIndexOf(name);
    const number = names.slice(0, index + 1).filter((other) => other === name).length;
    return { agent: agents[index], suffix: repeats ? `${name}-${number}` : name };
  });
}

/** Adds all of the attempts, or none. */
async function createAttempts(core: Core, requests: TaskRequest[]): Promise<Task[]> {
  const { tasks } = core.store;
  const made: Task[] = [];
  try {
    for (const request of requests) made.push(await createTask(core, request));
    const [{ id, parent, target }] = made as [Task];
    const first = prerequisiteOf(core, made[0] as Task);
    if (first) throw refused(`attempts need a commit to start from, and their parent waits for ${first.code}`);
    const start = parent ? (await settle(core, parent)).tip : await branchTip(core.git, target);
    return core.store.transaction(() => made.map((task) => tasks.update(task.id, { start, attemptOf: id })));
  } catch (error) {
    for (const { id } of made) tasks.remove(id);
    throw error;
  }
}

export const attempts = defineOperation({
  description: "Start several attempts at one task, all from one commit. lazy_compare sets them side by side.",
  roles: ["person", "builder"],
  input: taskRequest.omit({ agent: true, after: true }).extend({
    agents: z.array(plainName).min(1).max(MAX_ATTEMPTS).optional().describe("Profiles, one attempt for each"),
    each: z.number().int().min(1).max(MAX_ATTEMPTS).default(1).describe("Attempts for each agent"),
  }),
  async run(core, { agents, each, ...input }, caller): Promise<TaskView[]> {
    const request = allowedRequest(core, input, caller);
    const line = lineUp((agents ?? [undefined]).flatMap((agent) => Array<string | undefined>(each).fill(agent)));
    if (line.length > MAX_ATTEMPTS) throw usage(`that is ${line.length} attempts, and ${MAX_ATTEMPTS} is the most`);
    const { settings } = inspectSettings(core.project);
    const names = [...new Set(line.map(({ agent }) => agentFor(core, { ...request, agent })))];
    const harnesses = new Set(names.map((agent) => resolveProfile(settings, { agent }).harness));
    if (harnesses.size > 1 && (request.model || request.effort)) {
      throw usage("each of these agents spells models and efforts in its own way", {
        hint: "Set them in a profile for each, such as [agents.fast], and name the profiles.",
      });
    }
    for (const agent of names) await checkLaunch(core, { agent }, caller.progress);
    const made = await createAttempts(
      core,
      line.map((own) => ({ ...request, ...own })),
    );
    return Promise.all(made.map(({ id }) => startTask(core, id)));
  },
});
