import { count, firstLine, printable } from "../../common/text.ts";
import type { TaskView, TurnView } from "../../operations/views.ts";
import type { Status } from "../../store/status.ts";
import type { CheckResult } from "../../store/turns.ts";
import type { Color, Paint } from "../output.ts";
import { cell } from "./table.ts";
import { dollars, hang, quote, type Screen, wrap } from "./text.ts";

export const STATUS_COLORS: Record<Status, Color> = {
  backlog: "dim",
  queued: "blue",
  working: "cyan",
  blocked: "yellow",
  pairing: "magenta",
  interrupted: "red",
  complete: "green",
  abandoned: "dim",
};

export const indent = (text: string): string =>
  printable(text)
    .trimEnd()
    .replace(/^(?=.)/gm, "  ");

/** What a person would do next with a task. */
export function nextStep({ code, status }: TaskView): string | undefined {
  const steps: Partial<Record<Status, string>> = {
    backlog: `Start it with \`lazy start ${code}\`.`,
    queued: `Follow it with \`lazy watch ${code}\`.`,
    working: `Follow it with \`lazy watch ${code}\`.`,
    blocked: `Review it with \`lazy diff ${code}\`, then \`lazy accept ${code}\` or \`lazy unblock ${code} -m <feedback>\`.`,
    interrupted: `Its work is kept. Go on with \`lazy resume ${code}\` or \`lazy unblock ${code} -m <feedback>\`.`,
    abandoned: `Bring it back with \`lazy reopen ${code}\`.`,
  };
  return steps[status];
}

/** Such as "fix is queued: it waits for a free slot". */
export function stateLine({ code, status, reason }: TaskView, paint: Paint): string {
  return `${paint.bold(code)} is ${paint[STATUS_COLORS[status]](status)}${reason ? `: ${cell(firstLine(reason))}` : ""}`;
}

/** As a line of its own. The reason may be an agent's words, so no more of it starts a line. */
export const stateHeading = (task: TaskView, { paint, width }: Screen): string =>
  wrap(stateLine(task, paint), width, "  ").trimStart();

const OUTPUT_LINES = 15;
const COMMITS_SHOWN = 20;

function checkLines(check: CheckResult, screen: Screen, hint?: string): string[] {
  const { name, status, command, output, exitCode } = check;
  const passed = status === "passed";
  const code = passed || exitCode === null ? "" : ` (exit ${exitCode})`;
  const verdict = screen.paint[passed ? "green" : "red"](`${name} ${status.replaceAll("-", " ")}${code}`);
  const title = wrap(`${verdict}: ${cell(command)}`, screen.width, "  ");
  if (passed || !output.trim()) return [title];
  return [title, quote(output, screen, hint ? { lines: OUTPUT_LINES, keep: "end", hint } : undefined, "  ")];
}

export const spending = (tokens: number, costUsd: number | null): string =>
  `${count(tokens, "token")}, ${costUsd === null ? "cost unknown" : dollars(costUsd)}`;

/** What came of a turn, besides its words. With `hint`, which says how to see the rest, a terminal gets less. */
export function turnFacts({ commits, checks, usage }: TurnView, screen: Screen, hint?: string): string[] {
  const { paint, width } = screen;
  const shown = width && hint ? commits.slice(0, COMMITS_SHOWN) : commits;
  const hidden = commits.length - shown.length;
  return [
    ...shown.map(({ sha, subject }) => hang(`  ${paint.yellow(sha.slice(0, 8))} `, cell(subject), width)),
    ...(hidden > 0 ? [paint.dim(wrap(`… and ${count(hidden, "more commit")}. ${hint}`, width, "  "))] : []),
    ...checks.flatMap((check) => checkLines(check, screen, hint)),
    ...(usage ? [paint.dim(`  ${spending(usage.inputTokens + usage.outputTokens, usage.costUsd)}`)] : []),
  ];
}

export const questionLines = ({ questions }: TaskView, screen: Screen): string[] =>
  questions.flatMap((question) => [screen.paint.magenta("Question:"), quote(question, screen)]);
