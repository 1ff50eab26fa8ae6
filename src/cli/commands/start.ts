import { count, printable } from "../../common/text.ts";
import { findCheckout } from "../../config/project.ts";
import { Git } from "../../git/git.ts";
import type { TaskView } from "../../operations/views.ts";
import type { Cli } from "../cli.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { afterLaunch, WAIT_ARGS } from "../follow.ts";

/** A task starts from a commit, which surprises whoever has just edited a file for it. */
export async function mentionUnseenEdits(cli: Cli): Promise<void> {
  const git = new Git({ cwd: findCheckout(cli.cwd, cli.env), env: cli.env });
  const entries = await git
    .fields(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"])
    .catch(() => []);
  // lazy reads its own files from the project root, committed or not.
  const paths = entries
    .map((entry) => entry.slice(3))
    .filter((path) => !/^(lazy\.toml|Dockerfile\.lazy|\.worktreeinclude)$/.test(path));
  if (paths.length === 0) return;
  const names = `${paths.slice(0, 3).join(", ")}${paths.length > 3 ? ", …" : ""}`;
  cli.note(`The task will not see your uncommitted changes to ${count(paths.length, "file")} (${names}).`);
}

export function startedText(cli: Cli, { code, status, reason, agent, target }: TaskView): string {
  const how = `${cli.paint.bold(code)} with ${agent}, to land on ${printable(target)}`;
  return status === "queued" ? `Queued ${how}${reason ? `; it ${printable(reason)}` : ""}.` : `Started ${how}.`;
}

export const start = defineCommand({
  description: "Start a task from the backlog.",
  examples: ["lazy start rate-limits --follow"],
  args: { task: TASK_ARG, ...WAIT_ARGS },
  async run(cli, args) {
    const task = await cli.call("start", { task: args.task });
    await mentionUnseenEdits(cli);
    return afterLaunch(cli, task, startedText(cli, task), args);
  },
});
