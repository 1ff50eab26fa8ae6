import * as z from "zod";
import { errorText, refused } from "../common/errors.ts";
import { plainName } from "../config/schema.ts";
import type { Exit } from "../link/protocol.ts";
import { builderTask, wakeBuilder } from "../tasks/builder.ts";
import { type Core, withTask } from "../tasks/core.ts";
import { endTask } from "../tasks/end.ts";
import { breakPairing, capturePairing, finishPairing, summarize } from "../tasks/finish-pairing.ts";
import { beginPairing, type Pairing, relayPairing } from "../tasks/pair.ts";
import { wasSpokenIn } from "../tasks/pair-summary.ts";
import { findSandbox } from "../tasks/sandboxes.ts";
import type { SessionClient } from "../tasks/session.ts";
import { type Caller, defineOperation, taskName } from "./operation.ts";
import { beginHostPairing, captureHostSession, endHostPairing, hostTool } from "./pair-host.ts";
import { terminalInput } from "./shell.ts";
import { type TaskView, type TurnView, turnView, viewOf } from "./views.ts";

export interface PairResult extends TaskView {
  turn: TurnView;
  /** How the agent's program ended. */
  exit: Exit;
}

function terminalOf({ session }: Caller): SessionClient {
  if (!session) throw refused("this needs a terminal of lazy's own command");
  return session;
}

/** Runs the session. Its end is recorded even if the person's command has been killed by then. */
async function attend(
  core: Core,
  pairing: Pairing,
  { terminal, summary: isWanted }: { terminal: z.output<typeof terminalInput>; summary: boolean },
  caller: Caller,
): Promise<PairResult> {
  const { turn, agent } = pairing;
  const remarks: string[] = [];
  const exit = await relayPairing(core, pairing, terminal, terminalOf(caller)).catch((error: unknown): Exit => {
    remarks.push(`The session ended early: ${errorText(error)}.`);
    return { code: 1, signal: null };
  });
  await withTask(core, turn.task, async (task) => {
    // `--unlock` has finished it.
    if (core.store.turns.get(turn.id).outcome !== "running") return;
    const sandbox = await findSandbox(core, task.id).catch(() => undefined);
    const capture = await capturePairing(core, turn, sandbox);
    const isAsked = isWanted && wasSpokenIn(capture.entries);
    if (isAsked && sandbox) caller.progress("Writing the summary.");
    const summary = isAsked && sandbox ? await summarize(core, task, sandbox, agent, capture.entries) : undefined;
    // Without a summary, the history says nothing of what was typed either.
    await finishPairing(core, turn, {
      sandbox,
      summary,
      remarks,
      capture: isWanted ? capture : { ...capture, entries: [] },
    });
  });
  return { ...viewOf(core.store, turn.task), turn: turnView(core.store.turns.get(turn.id)), exit };
}

const pair = defineOperation({
  description: "Join the session of a task's agent, in its sandbox.",
  roles: ["person"],
  input: z.strictObject({
    task: taskName,
    terminal: terminalInput,
    autonomous: z.boolean(),
    summary: z.boolean(),
    stop: z.boolean(),
  }),
  async run(core, input, caller): Promise<PairResult> {
    terminalOf(caller);
    const { id } = core.store.tasks.resolve(input.task);
    const pairing = await withTask(core, id, (task) => beginPairing(core, task, { ...input, ...caller }));
    return attend(core, pairing, input, caller);
  },
});

const unlock = defineOperation({
  description: "End a pairing that outlived its command, and release the task. It starts no container.",
  roles: ["person"],
  input: z.strictObject({ task: taskName }),
  async run(core, input): Promise<TaskView & { unlocked: boolean; signalled: boolean }> {
    const { id } = core.store.tasks.resolve(input.task);
    return withTask(core, id, async (task) => {
      const signalled = await breakPairing(core, task, "The session was ended with `lazy pair --unlock`.");
      return { ...viewOf(core.store, id), unlocked: task.status === "pairing", signalled };
    });
  },
});

const builder = defineOperation({
  description: "Talk to the builder, which plans work and hands it out as tasks.",
  roles: ["person"],
  input: z.strictObject({
    terminal: terminalInput,
    autonomous: z.boolean(),
    agent: plainName.optional(),
    model: plainName.optional(),
    effort: plainName.optional(),
    fresh: z.boolean().optional(),
    resume: z.string().optional(),
  }),
  async run(core, input, caller): Promise<PairResult & { session: string | null }> {
    terminalOf(caller);
    const { id } = builderTask(core);
    const pairing = await withTask(core, id, async (held) => {
      const task = await wakeBuilder(core, held, input);
      return beginPairing(core, task, { ...input, ...caller, stop: false }).catch(async (error: unknown) => {
        await endTask(core, id, { status: "abandoned" });
        throw error;
      });
    });
    const result = await attend(core, pairing, { ...input, summary: false }, caller);
    return { ...result, session: core.store.tasks.get(id).session };
  },
});

export const PAIRING = { beginHostPairing, builder, captureHostSession, endHostPairing, hostTool, pair, unlock };
