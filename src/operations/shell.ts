import * as z from "zod";
import { errorText, refused } from "../common/errors.ts";
import { loadSettings } from "../config/settings.ts";
import type { Exit } from "../link/protocol.ts";
import { isFinished } from "../store/status.ts";
import { withTask } from "../tasks/core.ts";
import { equip } from "../tasks/equip.ts";
import { assertOpen } from "../tasks/queue.ts";
import { record, recordOrRebuild } from "../tasks/record.ts";
import { ensureSandbox } from "../tasks/sandboxes.ts";
import { runSession } from "../tasks/session.ts";
import { defineOperation, taskName } from "./operation.ts";

const DEFAULT_SHELL = ["sh", "-c", "command -v bash >/dev/null && exec bash || exec sh"];

/** What a command knows of its terminal. */
export const terminalInput = z.strictObject({
  size: z.strictObject({ cols: z.number().int(), rows: z.number().int() }).nullable(),
  env: z.record(z.string(), z.string()),
});

export const shell = defineOperation({
  description: "Run a shell, or a command, in a task's sandbox.",
  roles: ["person"],
  input: z.strictObject({ task: taskName, argv: z.array(z.string()), terminal: terminalInput }),
  async run(core, { task: name, argv, terminal }, { session, progress, signal }): Promise<Exit> {
    if (!session) throw refused("a shell needs `lazy shell`");
    const { id } = core.store.tasks.resolve(name);
    // A refusal must not keep a person out: the shell is where they put it right.
    const warn = (error: unknown): undefined => void progress(errorText(error));
    const sandbox = await withTask(core, id, async (task) => {
      assertOpen(task);
      if (task.status === "backlog" && !task.head)
        throw refused(`${task.code} has not started`, { hint: `Run \`lazy start ${task.code}\`.` });
      const found = await ensureSandbox(core, id, { progress, signal });
      if (task.status === "working") return found;
      const [caughtUp] = await Promise.all([
        recordOrRebuild(core, id, found).catch(warn),
        equip(core, found, task, loadSettings(core.project)),
      ]);
      return caughtUp?.sandbox ?? found;
    });
    const start = { argv: argv.length > 0 ? argv : DEFAULT_SHELL, env: terminal.env, terminal: terminal.size };
    const exit = await runSession(core, id, sandbox, start, session);
    const { code, status, worktree } = core.store.tasks.get(id);
    if (isFinished(status)) progress(`${code} is now ${status}, which ended this session.`);
    else if (worktree && status !== "working" && status !== "pairing")
      await record(core, id, sandbox, { boundary: "end" }).catch(warn);
    return exit;
  },
});
