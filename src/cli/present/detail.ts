import { count } from "../../common/text.ts";
import type { TaskDetail } from "../../operations/show.ts";
import { isFinished } from "../../store/status.ts";
import { taskTable, verdictText } from "./board.ts";
import { pathText } from "./diff.ts";
import { historyText } from "./history.ts";
import { cell } from "./table.ts";
import { questionLines, spending, stateHeading } from "./task.ts";
import { ago, changeSize, duration, hang, quote, type Screen, wrap } from "./text.ts";

/** Labelled lines. One without a value is left out. */
export function factLines(
  facts: Record<string, string | false | 0 | null | undefined>,
  { paint, width }: Screen,
): string {
  const known = Object.entries(facts).filter((fact): fact is [string, string] => Boolean(fact[1]));
  const widest = Math.max(...known.map(([label]) => label.length));
  return known.map(([label, value]) => hang(`${paint.dim(label.padEnd(widest))}  `, value, width)).join("\n");
}

export function branchText({ branch, target, standing, status }: TaskDetail, { paint }: Screen): string {
  const behind = standing?.behind && !isFinished(status) ? `, ${count(standing.behind, "commit")} behind` : "";
  return `${cell(branch)} → ${cell(target)}${behind}${behind && standing?.conflicts ? `, ${paint.red("would conflict")}` : ""}`;
}

function facts(task: TaskDetail, screen: Screen): string {
  const { paint } = screen;
  const { standing, status, lastOutputAt, retryAt } = task;
  return factLines(
    {
      Agent: cell([task.agent, task.model].filter(Boolean).join(", ")),
      Branch: branchText(task, screen),
      After: task.afterCode,
      Changes:
        standing?.files &&
        `${count(standing.files, "file")}, ${changeSize(standing.additions, standing.deletions, paint)}`,
      Checks: verdictText(task, paint),
      Landed: task.landed && paint.yellow(task.landed.slice(0, 8)),
      Spent: task.tokens && spending(task.tokens, task.costUsd),
      Progress: task.progress && cell(task.progress),
      Output: status === "working" && lastOutputAt && ago(lastOutputAt),
      Retry: retryAt && `in ${duration(retryAt - Date.now())}`,
      Created: `${ago(task.createdAt)}, with id ${task.id}`,
      Paired: task.conversations.map(({ id }) => `conversation:${id}`).join(", "),
    },
    screen,
  );
}

export const heading = (task: TaskDetail, screen: Screen): string =>
  `${stateHeading(task, screen)}\n${wrap(cell(task.goal), screen.width, "  ")}`;

/** What a person must know or decide, each a paragraph. `approval` says how protected edits get approved. */
export function concerns(task: TaskDetail, screen: Screen, approval: string): string[] {
  const { paint, width } = screen;
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [[paint.yellow(wrap(title, width)), ...lines].join("\n")] : [];
  const item = (text: string): string => hang("  - ", text, width);
  const hosts = task.refusedHosts.map(({ times, why }) => item(`${cell(why).trim()} (${count(times, "time")})`));
  const unread = task.turns.filter(({ pending, role }) => pending && role === "human").length;
  return [
    ...section(
      "Warnings",
      task.warnings.map((warning) => quote(warning, screen)),
    ),
    ...section("Refused hosts", hosts),
    ...section(
      `Protected files that it changed. ${approval}`,
      task.protected.map((path) => item(pathText(path))),
    ),
    ...(unread > 0 && !isFinished(task.status)
      ? [paint.yellow(wrap(`${count(unread, "message waits", "messages wait")} for its next turn.`, width))]
      : []),
    ...(task.questions.length > 0 ? [questionLines(task, screen).join("\n")] : []),
  ];
}

/** All of `lazy show`. What needs a person comes last, next to the prompt. */
export function detailText(task: TaskDetail, screen: Screen, hint?: string): string {
  const subtasks =
    task.children.length > 0 ? [`${screen.paint.bold("Subtasks")}\n${taskTable(task.children, screen)}`] : [];
  return [
    heading(task, screen),
    facts(task, screen),
    ...historyText(task.turns, screen, hint),
    ...subtasks,
    ...concerns(task, screen, "Accept needs --approve-file for each."),
  ].join("\n\n");
}
