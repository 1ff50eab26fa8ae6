import * as z from "zod";
import { refused } from "../common/errors.ts";
import { loadSettings } from "../config/settings.ts";
import { assertSound } from "../guard/guards.ts";
import type { ToolInfo, ToolReply } from "../link/protocol.ts";
import { saveTranscripts } from "../tasks/capture.ts";
import { withTask } from "../tasks/core.ts";
import { finishPairing } from "../tasks/finish-pairing.ts";
import { assertPairable, lockForPairing, ON_HOST, takeOver } from "../tasks/pair.ts";
import { instructionsFor } from "../tasks/prompt.ts";
import { settle } from "../tasks/record.ts";
import { findSandbox } from "../tasks/sandboxes.ts";
import { treeOf } from "../tasks/tree.ts";
import { ensureWorktree } from "../tasks/worktree.ts";
import { defineOperation, taskName } from "./operation.ts";
import { type TaskView, type TurnView, turnView, viewOf } from "./views.ts";

const entry = z.strictObject({ role: z.enum(["human", "agent", "tool"]), text: z.string(), at: z.number().nullable() });
const transcripts = z.array(z.strictObject({ session: z.string(), entries: z.array(entry) }));

/** What `lazy pair --host` needs to start its own program. Nothing in it was written by the task's agent. */
export interface HostPairing {
  turn: number;
  code: string;
  goal: string;
  worktree: string;
  instructions: string;
}

export const beginHostPairing = defineOperation({
  description: "Lock a task for a session on the person's own machine.",
  roles: ["person"],
  input: z.strictObject({ task: taskName, stop: z.boolean() }),
  run(core, input): Promise<HostPairing> {
    const { store, project } = core;
    return withTask(core, store.tasks.resolve(input.task).id, async (task) => {
      const { id, code, goal } = task;
      const settings = loadSettings(project);
      assertPairable(task, input.stop);
      await takeOver(core, id);
      await (await ensureWorktree(core, id)).checkout;
      const { tip } = await settle(core, id);
      const tree = treeOf(project, task, settings.guard.allow_nested);
      // The session will run git there with the person's own rights.
      await assertSound(tree, { nested: true });
      const turn = store.turns.update(lockForPairing(core, id, ON_HOST).id, { fromCommit: tip });
      const place = "You run on the person's own machine, not in a sandbox, and they are in the session with you.";
      const instructions = `${instructionsFor(task, tree.path, core.toolNames("task"))}\n${place}\nThe task's goal: ${goal}`;
      return { turn: turn.id, code, goal, worktree: tree.path, instructions };
    });
  },
});

export const endHostPairing = defineOperation({
  description: "Record a session that ran on the person's own machine, and release its task.",
  roles: ["person"],
  input: z.strictObject({
    turn: z.number().int(),
    transcripts,
    problems: z.array(z.string()),
    summary: z.union([z.object({ text: z.string() }), z.object({ problem: z.string() })]).optional(),
  }),
  run(core, input): Promise<TaskView & { turn: TurnView }> {
    const { store } = core;
    return withTask(core, store.turns.get(input.turn).task, async (task) => {
      const turn = store.turns.get(input.turn);
      const capture = await saveTranscripts(core, task, input.transcripts, turn.createdAt);
      if (turn.kind === "pairing" && turn.outcome === "running") {
        const sandbox = await findSandbox(core, task.id).catch(() => undefined);
        const { summary, problems: remarks } = input;
        await finishPairing(core, turn, {
          sandbox,
          summary,
          remarks,
          capture: summary ? capture : { ...capture, entries: [] },
        });
      }
      return { ...viewOf(store, task.id), turn: turnView(store.turns.get(turn.id)) };
    });
  },
});

export const captureHostSession = defineOperation({
  description: "Store the conversation of a pairing that had no task. Returns what went wrong.",
  roles: ["person"],
  input: z.strictObject({ transcripts }),
  async run(core, input): Promise<string[]> {
    return (await saveTranscripts(core, undefined, input.transcripts, 0)).problems;
  },
});

export const hostTool = defineOperation({
  description: "Call one of a task's own tools for its session on the host. Without a name, list them.",
  roles: ["person"],
  input: z.strictObject({ task: taskName, name: z.string().optional(), input: z.unknown().optional() }),
  async run(core, { task: code, name, input }, { signal }): Promise<ToolInfo[] | ToolReply> {
    const task = core.store.tasks.resolve(code);
    if (task.reason !== ON_HOST || task.status !== "pairing") throw refused(`nobody is pairing on ${code} with --host`);
    // The tools are made from the table that holds this operation.
    const { callTool, toolsFor } = await import("./tools.ts");
    return name
      ? callTool(core, name, input, { role: "agent", task: task.id, signal, progress() {} })
      : toolsFor("agent");
  },
});
