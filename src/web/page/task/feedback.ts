export type Side = "old" | "new";

export interface LineComment {
  id: string;
  path: string;
  /** `old` is a removed line, numbered as in the file before the change. */
  side: Side;
  first: number;
  last: number;
  /** The lines as they were when the comment was written, and the commit that was on show. */
  quote: string[];
  commit: string;
  text: string;
}

export interface Feedback {
  summary: string;
  comments: LineComment[];
}

export const NO_FEEDBACK: Feedback = { summary: "", comments: [] };

const MAX_QUOTED_LINES = 12;
const MAX_QUOTED_WIDTH = 300;

export const written = ({ comments }: Feedback): LineComment[] =>
  comments.filter(({ text }) => text.trim()).sort((a, b) => a.path.localeCompare(b.path) || a.first - b.first);

export function placeOf({ path, first, last }: LineComment): string {
  // A name with a line break in it must not start a line of its own, in the person's voice.
  return `${/[\p{Cc}`]/u.test(path) ? JSON.stringify(path) : path}:${first}${last > first ? `-${last}` : ""}`;
}

function commentText(comment: LineComment, reviewed: string | undefined): string {
  const { side, quote, commit, text } = comment;
  const remarks = [
    side === "old" && "removed; numbered as before the change",
    commit !== reviewed && `as of ${commit.slice(0, 12)}`,
  ];
  const remark = remarks.filter(Boolean).join("; ");
  const lines = quote
    .slice(0, MAX_QUOTED_LINES)
    .map((line) => (line.length > MAX_QUOTED_WIDTH ? `${line.slice(0, MAX_QUOTED_WIDTH)}…` : line).trimEnd());
  if (quote.length > MAX_QUOTED_LINES) lines.push("…");
  const longestRun = Math.max(2, ...(lines.join("\n").match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longestRun + 1);
  return [`\`${placeOf(comment)}\`${remark && ` (${remark})`}`, fence, ...lines, fence, text.trim()].join("\n");
}

/** The one message that the agent gets: the summary, then each comment under its file, line and code. */
export function feedbackText(feedback: Feedback, reviewed: string | undefined): string {
  const comments = written(feedback).map((comment) => commentText(comment, reviewed));
  return [feedback.summary.trim(), ...comments].filter(Boolean).join("\n\n");
}
