import { show as showTask } from "../../operations/show.ts";
import type { Cli } from "../cli.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { detailText } from "../present/detail.ts";
import { conversationText } from "../present/history.ts";
import { nextStep } from "../present/task.ts";

/** The conversation that `name` stands for, as search prints it or as the agent's session id. */
async function conversationNamed(cli: Cli, name: string): Promise<number | undefined> {
  const [, id] = /^conversation:(\d{1,15})$/.exec(name) ?? [];
  if (id) return Number(id);
  const { store } = await cli.reader();
  return store.tasks.find(name) ? undefined : store.conversations.where("session = ?", name).at(-1)?.id;
}

export const show = defineCommand({
  description: "Show a task and its history, or a captured conversation.",
  examples: ["lazy show fix", "lazy show fix --full", "lazy show conversation:12"],
  args: {
    task: { ...TASK_ARG, description: `${TASK_ARG.description}; or conversation:<n>, as \`lazy search\` names it` },
    full: { type: "boolean", description: "Cut no long text. A pipe always gets everything" },
  },
  async run(cli, args) {
    const hint = args.full ? undefined : "--full shows it all.";
    const id = await conversationNamed(cli, args.task);
    if (id !== undefined) {
      const found = await cli.query((await import("../../operations/search.ts")).conversation, { id });
      return cli.result(found, () => conversationText(found, cli, hint));
    }
    const task = await cli.query(showTask, { task: args.task });
    cli.result(task, () => detailText(task, cli, hint), nextStep(task));
  },
});
