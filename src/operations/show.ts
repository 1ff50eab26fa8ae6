import * as z from "zod";
import { errorText } from "../common/errors.ts";
import { readText } from "../common/files.ts";
import { settingsFiles } from "../config/project.ts";
import type { Conversation } from "../store/conversations.ts";
import type { RefusedHost } from "../store/requests.ts";
import { isFinished } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Reader } from "../tasks/core.ts";
import { isMeasured, refreshStandings } from "./list.ts";
import { defineQuery, EVERYONE, taskName } from "./operation.ts";
import { type TaskView, type TurnView, taskView, turnView } from "./views.ts";

export interface TaskDetail extends TaskView {
  session: string | null;
  /** The code of the task that it waits for. */
  afterCode: string | null;
  turns: TurnView[];
  children: TaskView[];
  /** Protected files that its commits change. */
  protected: string[];
  refusedHosts: RefusedHost[];
  conversations: Conversation[];
  /** What could not be found out, and why. */
  warnings: string[];
}

/** The commits between which the task's own work lies. A standing that was just checked saves asking git again. */
async function committedRange({ git }: Reader, task: Task): Promise<[string, string] | undefined> {
  const [{ baseOf }, { branchRef, resolveAll }] = await Promise.all([
    import("../tasks/revision.ts"),
    import("../git/refs.ts"),
  ]);
  const standing = isMeasured(task) ? task.standing : null;
  const [tip, targetTip] =
    standing?.of.split(" ") ?? (await resolveAll(git, [branchRef(task.branch), branchRef(task.target)]));
  if (!tip) return undefined;
  return [standing?.behind === 0 && !task.fork && targetTip ? targetTip : await baseOf(git, task, tip, targetTip), tip];
}

async function committedProtected(reader: Reader, task: Task, measured: Promise<void>): Promise<string[]> {
  if (!task.head || isFinished(task.status)) return [];
  // Parsing the settings takes as long as the rest of the command, and most projects protect nothing.
  if (!settingsFiles(reader.project).some((path) => readText(path)?.includes("protected"))) return [];
  const { inspectSettings } = await import("../config/settings.ts");
  const patterns = inspectSettings(reader.project).settings.permissions.protected;
  if (patterns.length === 0) return [];
  const [{ protectedEdits }] = await Promise.all([import("../tasks/protected.ts"), measured]);
  const range = await committedRange(reader, task);
  return range ? protectedEdits(reader.git, patterns, ...range) : [];
}

export const show = defineQuery({
  description: "Show one task with its history: messages, replies, commits and check results.",
  roles: EVERYONE,
  input: z.strictObject({ task: taskName }),
  async run(reader, input): Promise<TaskDetail> {
    const { store } = reader;
    // In one transaction, so that the state and the history agree.
    const { task, questions, ...stored } = store.transaction(() => {
      const task = store.tasks.resolve(input.task);
      const children = store.tasks.children(task.id).filter(({ kind }) => kind === "task");
      return {
        task,
        questions: store.requests.questions(task.id),
        session: task.session,
        afterCode: task.after && store.tasks.get(task.after).code,
        turns: store.turns.of(task.id).map(turnView),
        children: children.map((child) => taskView(child, store.requests.questions(child.id))),
        refusedHosts: store.requests.refusedHosts(task.id),
        conversations: store.conversations.of(task.id),
      };
    });
    // The history stays readable when the settings are broken.
    const warnings: string[] = [];
    const warn = (error: unknown): string[] => {
      warnings.push(`Protected files were not looked for: ${errorText(error)}`);
      return [];
    };
    const measured = refreshStandings(reader, [task]);
    const [guarded] = await Promise.all([committedProtected(reader, task, measured).catch(warn), measured]);
    return { ...taskView(task, questions), ...stored, protected: guarded, warnings };
  },
});
