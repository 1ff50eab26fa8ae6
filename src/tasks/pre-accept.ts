import { refused } from "../common/errors.ts";
import { keepEnd } from "../common/text.ts";
import { describeCheck, ensureSetup, runCheck } from "./checks.ts";
import { type Core, withTask } from "./core.ts";
import { endTask } from "./end.ts";
import { equip } from "./equip.ts";
import type { Landing } from "./landing-checks.ts";
import { ensureSandbox } from "./sandboxes.ts";

/**
 * Runs `pre_accept` on exactly what would land. It gets a new sandbox and worktree, so that nothing which the task's
 * agent installed, or left in ignored files, can decide the result.
 */
export async function runPreAccept(
  core: Core,
  { task, settings, to }: Landing,
  progress: (line: string) => void,
  signal: AbortSignal,
): Promise<void> {
  if (!settings.checks.pre_accept) return;
  const { store } = core;
  const code = `_check-${to.slice(0, 6)}-${crypto.randomUUID().slice(0, 6)}`;
  const { goal, agent, target } = task;
  const { id } = store.tasks.add({ kind: "check", code, goal, agent, target, branch: `lazy/${code}`, start: to });
  const result = await withTask(core, id, async () => {
    try {
      const sandbox = await ensureSandbox(core, id, { progress, signal });
      const context = { sandbox, settings, secrets: await equip(core, sandbox, task, settings), progress, signal };
      const setup = await ensureSetup(core, id, context);
      return setup && setup.status !== "passed" ? setup : await runCheck("pre_accept", context);
    } finally {
      await endTask(core, id, { status: "abandoned" });
    }
  });
  if (!result) return;
  store.turns.addNote(task.id, `On the result of merging with ${target}, ${describeCheck(result)}.`, {
    checks: [result],
  });
  store.tasks.update(task.id, { verdict: result.status });
  if (result.status === "passed") return;
  throw refused(`${describeCheck(result)} on ${task.code} merged with ${target}`, {
    code: "check-failed",
    details: `$ ${result.command}\n${keepEnd(result.output, 4000)}`.trimEnd().split("\n"),
    hint: `Nothing was changed. Run \`lazy accept ${task.code} --resolve\` to have its agent fix it.`,
  });
}
