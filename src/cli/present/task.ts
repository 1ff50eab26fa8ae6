import { count, firstLine, printable } from "../../common/text.ts";
import type { TaskView, TurnView } from "../../operations/views.ts";
import type { Status } from "../../store/status.ts";
import type { Color, Paint } from "../output.ts";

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
  return `${paint.bold(code)} is ${paint[STATUS_COLORS[status]](status)}${reason ? `: ${printable(firstLine(reason))}` : ""}`;
}

/** What came of a turn, besides its words. */
export function turnFacts({ commits, checks, usage }: TurnView, paint: Paint): string[] {
  const lines = commits.map(({ sha, subject }) => `  ${paint.yellow(sha.slice(0, 8))} ${printable(subject)}`);
  for (const { name, status, command, output, exitCode } of checks) {
    const passed = status === "passed";
    const code = passed || exitCode === null ? "" : ` (exit ${exitCode})`;
    lines.push(
      `  ${paint[passed ? "green" : "red"](`${name} ${status.replaceAll("-", " ")}${code}`)}: ${printable(command)}`,
    );
    if (!passed && output) lines.push(indent(indent(output)));
  }
  if (usage) {
    const cost = usage.costUsd === null ? "cost unknown" : `$${usage.costUsd.toFixed(2)}`;
    lines.push(paint.dim(`  ${count(usage.inputTokens + usage.outputTokens, "token")}, ${cost}`));
  }
  return lines;
}

export const questionLines = ({ questions }: TaskView, paint: Paint): string[] =>
  questions.map((question) => `${paint.magenta("Question:")} ${printable(question)}`);
