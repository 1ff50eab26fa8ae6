import * as z from "zod";
import { refused } from "../common/errors.ts";
import { printable } from "../common/text.ts";
import { loadSettings } from "../config/settings.ts";
import { listCommits } from "../git/refs.ts";
import { assertNoNested } from "../guard/nested.ts";
import { mask } from "../secrets/mask.ts";
import type { Task } from "../store/tasks.ts";
import type { Commit } from "../store/turns.ts";
import type { Core } from "../tasks/core.ts";
import { secretsOf } from "../tasks/equip.ts";
import { settle, verifyMerge } from "../tasks/record.ts";
import { treeOf } from "../tasks/tree.ts";
import { type Caller, defineOperation } from "./operation.ts";
import { type TaskView, taskView, viewOf } from "./views.ts";

const MAX_OPEN_QUESTIONS = 20;

const ownTask = (core: Core, caller: Caller): Task => core.store.tasks.get(caller.task ?? "");

async function masked(core: Core, task: Task, text: string): Promise<string> {
  return mask(text, await secretsOf(core, task));
}

export const commit = defineOperation({
  description: "Commit everything in your worktree, and have lazy record it at once. Plain `git commit` works too.",
  roles: ["agent"],
  input: z.strictObject({ message: z.string().regex(/\S/, "is empty").max(100_000) }),
  async run(core, { message }, caller): Promise<{ head: string; recorded: Commit[] }> {
    const task = ownTask(core, caller);
    await assertNoNested(treeOf(core.project, task, loadSettings(core.project).guard.allow_nested));
    const recorded = await settle(core, task.id, { commit: message });
    if (recorded.unmerged) await verifyMerge(core, task.id, recorded);
    return { head: recorded.tip, recorded: await listCommits(core.git, recorded.tip, task.head ? [task.head] : []) };
  },
});

export const status = defineOperation({
  description:
    "Your own task: its goal, branch, target, open questions, subtasks, and messages that wait for your next turn.",
  roles: ["agent"],
  readOnly: true,
  input: z.strictObject({}),
  run(core, _, caller): TaskView & { children: TaskView[]; waiting: string[] } {
    const { store } = core;
    const { id } = ownTask(core, caller);
    const waiting = store.turns
      .pending(id)
      .filter(({ sentIn }) => sentIn === null)
      .map(({ text }) => text);
    return { ...viewOf(store, id), children: store.tasks.children(id).map((child) => taskView(child)), waiting };
  },
});

export const progress = defineOperation({
  description: "Say in one line what you are doing now. The person sees it beside your task.",
  roles: ["agent"],
  input: z.strictObject({ message: z.string().min(1).max(500) }),
  async run(core, { message }, caller): Promise<string> {
    const task = ownTask(core, caller);
    core.store.tasks.update(task.id, { progress: printable(await masked(core, task, message)).replace(/\s+/g, " ") });
    return "Noted.";
  },
});

export const raise = defineOperation({
  description:
    "Ask the person a question. The answer comes in your next turn, so do what you can and then end this one.",
  roles: ["agent"],
  input: z.strictObject({ question: z.string().min(1).max(10_000) }),
  async run(core, { question }, caller): Promise<string> {
    const task = ownTask(core, caller);
    const text = await masked(core, task, question);
    if (core.store.requests.questions(task.id).length >= MAX_OPEN_QUESTIONS)
      throw refused(`${MAX_OPEN_QUESTIONS} questions are open already`);
    core.store.requests.raise(task.id, text);
    return "The person will see your question.";
  },
});
