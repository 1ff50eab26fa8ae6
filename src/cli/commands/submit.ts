import { keepFirst, printable } from "../../common/text.ts";
import { Git } from "../../git/git.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { openPullRequest } from "../forge/github.ts";
import { chooseRemote, pushBranch } from "../forge/push.ts";

export const submit = defineCommand({
  description:
    "Push a task's branch, and open or update its pull request. It uses gh, or else prints the link that the remote gives. Your credentials stay on this machine.",
  examples: ["lazy submit fix", "lazy submit fix --remote fork --draft"],
  args: {
    task: TASK_ARG,
    remote: { type: "string", valueHint: "name", description: "Default: the remote that its target is pushed to" },
    squash: { type: "boolean", description: "Push one commit in place of the task's own" },
    draft: { type: "boolean", description: "Open the pull request as a draft" },
  },
  async run(cli, { squash, draft, ...args }) {
    // The project root: nothing here may read settings or run programs from a task's worktree.
    const git = new Git({ cwd: cli.project.root, env: cli.env });
    const { summary, pushedRef, ...task } = await cli.call("submission", { task: args.task, squash });
    const { branch, target, commit } = task;
    const remote = await chooseRemote(git, target, args.remote);
    const link = await pushBranch(git, { remote, branch, commit, pushedRef, canPrompt: cli.isInteractive });
    const guarded = keepFirst(task.protected).map((path) => `    ${JSON.stringify(path)}`);
    const body = [summary, ...(guarded.length > 0 ? ["", "It changes protected files:", "", ...guarded] : [])];
    const opened = await openPullRequest(git, {
      remote,
      branch,
      target,
      title: task.goal,
      body: body.join("\n"),
      draft,
    });
    const url = opened?.url ?? link ?? null;
    const label = { opened: "Opened", updated: "Updated", pushed: "The remote offers" };
    const action = opened?.action ?? "pushed";
    cli.result(
      { ...task, remote, url, action },
      printable(`Pushed ${branch} to ${remote}.${url ? `\n${label[action]} ${url}` : ""}`),
      `${opened ? "" : "No pull request was opened: that takes gh, logged in to this forge.\n"}Once it is merged, run \`lazy close ${task.code}\`.`,
    );
  },
});
