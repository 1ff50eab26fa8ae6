import { errorCode } from "../../common/errors.ts";
import { diff } from "../../operations/diff.ts";
import { list } from "../../operations/list.ts";
import { show } from "../../operations/show.ts";
import type { TaskView } from "../../operations/views.ts";
import { isActive, needsPerson } from "../../store/status.ts";
import type { Cli } from "../cli.ts";
import { tally, verdictText } from "../present/board.ts";
import { branchText, concerns, factLines, heading } from "../present/detail.ts";
import { statText } from "../present/diff.ts";
import { historyText } from "../present/history.ts";
import { spending, stateLine } from "../present/task.ts";
import { quote, wrap } from "../present/text.ts";
import { ACTIONS, type Action, type Look, type Outcome, type Verdict } from "./actions.ts";
import { Draft } from "./draft.ts";
import { askLine } from "./programs.ts";

const FILES_SHOWN = 15;
const DRAFT_LINES = 5;

function summary({ cli, task, changes, draft }: Look): string {
  const { paint } = cli;
  const facts = {
    Branch: branchText(task, cli),
    Checks: verdictText(task, paint),
    Spent: task.tokens && spending(task.tokens, task.costUsd),
  };
  // From the last thing that was asked of it.
  const asked = task.turns.findLastIndex(({ kind, pending }) => !pending && (kind === "prompt" || kind === "feedback"));
  const unsent = draft.text && quote(draft.text, cli, { lines: DRAFT_LINES, hint: "f opens it." });
  return [
    `${heading(task, cli)}\n${factLines(facts, cli)}`,
    ...historyText(task.turns.slice(Math.max(0, asked)), cli, "h shows it all."),
    changes.files.length > 0 ? statText(changes.files, cli, FILES_SHOWN) : paint.dim("No changes."),
    ...concerns({ ...task, protected: changes.protected }, cli, "Accept asks about each."),
    ...(unsent ? [`${paint.yellow("Your feedback, not yet sent")}\n${unsent}`] : []),
  ].join("\n\n");
}

/** Asks until the answer is an action. A letter needs Enter, so that no stray key lands anything. */
function choose(look: Look): Action | undefined {
  const { cli, task, draft } = look;
  const { paint, width } = cli;
  const offered = ACTIONS.filter((action) => action.offered?.(look) ?? true);
  const menu = offered.map(({ name }) => `${paint.cyan(`[${name[0]}]`)}${name.slice(1)}`).join(" ");
  for (;;) {
    const answer = askLine(`\n${wrap(menu, width)}\n${paint.bold(`${task.code}>`)}`);
    if (answer === undefined) return undefined;
    const word = answer.toLowerCase() || "diff";
    const action = offered.find(({ name }) => word === name || word === name[0]);
    if (action) return action;
    if (/\s|[^ -~]/.test(answer)) {
      draft.add(answer);
      cli.note("That is kept as feedback. f opens it, and sends it.");
    } else cli.print(factLines(Object.fromEntries(offered.map(({ name, help }) => [name, help])), cli));
  }
}

async function decide(look: Look): Promise<NonNullable<Outcome>> {
  for (;;) {
    const action = choose(look);
    try {
      const outcome = action ? await action.run(look) : "quit";
      if (outcome) return outcome;
    } catch (error) {
      look.cli.error(error);
      if (errorCode(error) === "task-moved") return "again";
    }
  }
}

/** Undefined if the task no longer waits. */
async function reviewTask(cli: Cli, id: string, place: string): Promise<Verdict | "quit" | undefined> {
  const { paint } = cli;
  for (;;) {
    const task = await cli.query(show, { task: id });
    if (!needsPerson(task.status)) return void cli.print(`${stateLine(task, paint)}.`);
    cli.print(paint.dim(`\n── ${place} `.padEnd((cli.width ?? 80) + 1, "─")));
    const changes = await cli.query(diff, { task: id, stat: true });
    const look = { cli, task, changes, draft: new Draft(cli.project, task) };
    cli.print(summary(look));
    const outcome = await decide(look);
    if (outcome === "again") continue;
    if (look.draft.text) cli.note(`Your unsent feedback is kept for the next review, in ${look.draft.path}`);
    return outcome;
  }
}

/** Oldest first, but a subtask before its parent, on whose branch it lands, and last those that came back. */
function nextOf(waiting: TaskView[], seen: Map<string, unknown>): TaskView | undefined {
  const parents = new Set(waiting.map(({ parent }) => parent));
  const ready = waiting.filter(({ id }) => !parents.has(id));
  return ready.find(({ id }) => !seen.has(id)) ?? ready[0];
}

/** Goes through the waiting tasks, also those that come to wait meanwhile, or through the one with id `only`. */
export async function reviewTasks(cli: Cli, only?: string): Promise<number> {
  const verdicts: Verdict[] = [];
  const seen = new Map<string, Verdict | undefined>();
  let hasFailed = false;
  for (let place = 1; ; place++) {
    const waiting = (await cli.query(list, { status: ["blocked", "interrupted"] })).filter(({ id }) =>
      only ? id === only && place === 1 : !seen.has(id) || seen.get(id) === "sent back",
    );
    const task = nextOf(waiting, seen);
    if (!task) break;
    // One task whose worktree cannot be read does not end the review of the others.
    const outcome = await reviewTask(cli, task.id, `${place} of ${place + waiting.length - 1}`).catch(
      (error: unknown) => {
        cli.error(error);
        hasFailed = true;
        return "skipped" as const;
      },
    );
    if (outcome === "quit") break;
    if (outcome) verdicts.push(outcome);
    seen.set(task.id, outcome);
  }
  const counts = [...Map.groupBy(verdicts, (verdict) => verdict)].map(
    ([verdict, { length }]) => `${length} ${verdict}`,
  );
  const open = await cli.query(list, {});
  cli.print(wrap(`${counts.length > 0 ? `\nReviewed: ${counts.join(", ")}.\n` : ""}${tally(open)}`, cli.width));
  if (open.some(({ status }) => isActive(status))) cli.note("Follow the work with `lazy watch`.");
  return Number(hasFailed);
}
