import { errorCode, errorData, LazyError } from "../../common/errors.ts";
import { patchOf } from "../../git/diff.ts";
import { type Diff, diff } from "../../operations/diff.ts";
import type { TaskDetail } from "../../operations/show.ts";
import type { Cli } from "../cli.ts";
import { acceptedText, offerToClose } from "../commands/accept.ts";
import { detailText } from "../present/detail.ts";
import { colourPatch, pathText } from "../present/diff.ts";
import { stateLine } from "../present/task.ts";
import { wrap } from "../present/text.ts";
import type { Draft } from "./draft.ts";
import { askLine, edit, handOver, page } from "./programs.ts";

/** One task as the reviewer has it before them. What they decide is about `changes.to`, whatever has happened since. */
export interface Look {
  cli: Cli;
  task: TaskDetail;
  changes: Diff;
  draft: Draft;
}

export type Verdict = "accepted" | "sent back" | "rejected" | "skipped";

/** A verdict ends the task's review, `again` takes a new look at it, and nothing returns to the prompt. */
export type Outcome = Verdict | "again" | "quit" | undefined;

export interface Action {
  /** Its first letter is enough. */
  name: string;
  help: string;
  offered?(look: Look): boolean;
  run(look: Look): Promise<Outcome> | Outcome;
}

const ask = ({ paint, width }: Cli, question: string): string | undefined => askLine(paint.bold(wrap(question, width)));

const agrees = (cli: Cli, question: string): boolean => /^y(es)?$/i.test(ask(cli, `${question} [y/N]`) ?? "");

async function pageChanges(cli: Cli, { from, to, files }: Diff, paths?: string[]): Promise<undefined> {
  if (!from || !to || files.length === 0) return void cli.note("No changes.");
  const patch = await patchOf((await cli.reader()).git, from, to, paths);
  await page(cli, colourPatch(patch.toString(), cli.paint));
}

async function feedback({ cli, task, changes, draft }: Look): Promise<Outcome> {
  const endedWell = await draft.editWith((path) => edit(cli, path));
  const message = draft.text;
  if (!endedWell) return void cli.note(`The editor failed, so nothing was sent.${message && " Your text is kept."}`);
  if (!message) return void cli.note("The text is empty, so nothing was sent.");
  const sent = await cli.call("unblock", { task: task.id, message, reviewed: changes.to ?? undefined });
  draft.discard();
  cli.print(`Feedback sent; ${stateLine(sent, cli.paint)}.`);
  return "sent back";
}

async function approves({ cli, changes }: Look, path: string): Promise<boolean> {
  for (;;) {
    const answer = ask(cli, `${pathText(path)} is protected. Approve its change? [y/N, d for its diff]`) ?? "";
    if (!/^d(iff)?$/i.test(answer)) return /^y(es)?$/i.test(answer);
    await pageChanges(cli, changes, [path]);
  }
}

async function accept(look: Look): Promise<Outcome> {
  const { cli, task, changes, draft } = look;
  if (draft.text && !agrees(cli, "You have feedback that was not sent. Accept all the same?")) return;
  for (const path of changes.protected) {
    if (!(await approves(look, path)))
      return void cli.note("Not accepted. Feedback can ask the agent to undo that change.");
  }
  const input = { task: task.id, reviewed: changes.to ?? undefined, approveFiles: changes.protected };
  const land = async (resolve: boolean): Promise<Outcome> => {
    try {
      const accepted = await cli.call("accept", { ...input, resolve });
      cli.print(acceptedText(cli, accepted));
      if (accepted.progress) cli.note(`${accepted.code}: ${accepted.progress}`);
      const { rivals, subtasks, target } = accepted;
      if (subtasks.length > 0) cli.note(`Its open subtasks now land on ${target}: ${subtasks.join(", ")}.`);
      if (rivals.length > 0 && agrees(cli, `Close the other attempts (${rivals.join(", ")})?`))
        await offerToClose(cli, task.code, rivals, true).catch((error: unknown) => cli.error(error));
      return "accepted";
    } catch (error) {
      const code = errorCode(error);
      if (code === "sent-back") {
        cli.print(`${cli.paint.bold(task.code)} is with its agent again.`);
        return "sent back";
      }
      if (resolve || (code !== "conflict" && code !== "check-failed")) throw error;
      cli.error(new LazyError({ ...errorData(error), hint: undefined }));
      return agrees(cli, "Have its agent fix that?") ? land(true) : undefined;
    }
  };
  return land(false);
}

async function reject({ cli, task, draft }: Look): Promise<Outcome> {
  const reason = ask(cli, "Why? Enter gives no reason, and Ctrl-D goes back:");
  if (reason === undefined) return;
  await cli.call("reject", { task: task.id, reason: reason || undefined }).catch((error: unknown) => {
    draft.add(reason);
    throw error;
  });
  cli.print(`Rejected ${cli.paint.bold(task.code)}. \`lazy reopen ${task.code}\` brings it back.`);
  return "rejected";
}

export const ACTIONS: Action[] = [
  {
    name: "diff",
    help: "Read its changes in your pager. Enter does that too",
    run: ({ cli, changes }) => pageChanges(cli, changes),
  },
  {
    name: "new",
    help: "Read only what changed since your last feedback",
    offered: ({ task }) =>
      task.turns.some(({ kind, role, agent }) => kind === "feedback" && role === "human" && !agent),
    run: async ({ cli, task }) =>
      pageChanges(cli, await cli.query(diff, { task: task.id, sinceReview: true, stat: true })),
  },
  {
    name: "history",
    help: "Read all its messages, replies and checks",
    run: async ({ cli, task }) => void (await page(cli, detailText(task, cli))),
  },
  { name: "feedback", help: "Write to its agent in your editor, which starts a turn", run: feedback },
  {
    name: "continue",
    help: "Resume the interrupted turn",
    offered: ({ task }) => task.status === "interrupted",
    async run({ cli, task }) {
      cli.print(`${stateLine(await cli.call("resume", { task: task.id }), cli.paint)}.`);
      return "sent back" as const;
    },
  },
  { name: "accept", help: "Land what you see here, unless it has changed since", run: accept },
  { name: "reject", help: "Turn it down. Its work is kept", run: reject },
  {
    name: "pair",
    help: "Join its agent's session, then look again",
    async run({ cli, task }) {
      await handOver(cli, [process.execPath, "pair", task.code]);
      return "again" as const;
    },
  },
  { name: "skip", help: "Leave it for later", run: () => "skipped" },
  { name: "quit", help: "End the review", run: () => "quit" },
];
