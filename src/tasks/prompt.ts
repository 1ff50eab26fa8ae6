import { keepEnd, keepStart } from "../common/text.ts";
import type { Task } from "../store/tasks.ts";
import type { Turn } from "../store/turns.ts";

const MAX_HISTORY = 60_000;
const MAX_HISTORY_ENTRY = 8000;

const SPEAKERS: Record<Turn["role"], string> = { human: "The person", agent: "The agent", system: "lazy" };

const GO_ON = "Your last turn ended before you had finished. Look at the state of the worktree, and go on.";

/** Some agents keep the first turn's instructions for the whole session, so nothing here may change over time. */
export function instructionsFor(task: Task, worktree: string, tools: string[]): string {
  if (task.kind === "builder") {
    return `You are the builder of a project that is run with lazy. You plan work and hand it to other agents as tasks.
The project's tracked files are in ${worktree}, read-only. You change nothing yourself.
Your tools: ${tools.join(", ")}.
Give each task a goal and a prompt that stands on its own. Wait for it, read its diff, and give feedback.
You may accept a subtask into its parent. Only the person can land a task on their own branch, with \`lazy accept\`.`;
  }
  return `You are working on the task "${task.code}", which a person handed to you through lazy.
You are in its own git worktree, ${worktree}, on the branch ${task.branch}. Stay on that branch, and do not push.
Commit your work with git as you go; lazy commits whatever you leave. Create no git repository inside the worktree.
Nobody can answer during a turn. If you need a decision, call lazy_raise and end your turn.
Your tools from lazy: ${tools.join(", ")}.
End each turn with a short account of what you did. The person reviews it, then gives feedback or accepts the work.`;
}

const quote = (text: string): string => text.replace(/^/gm, "> ");

/** The task so far, for an agent that does not remember it. */
export function historyOf(turns: Turn[]): string {
  const entries = turns
    .filter((turn) => !turn.pending && turn.text)
    .map((turn) => `${SPEAKERS[turn.role]}:\n${quote(keepStart(turn.text, MAX_HISTORY_ENTRY))}`);
  const [first = "", ...rest] = entries;
  return (
    first &&
    `You are in a new session. This is the task so far.\n\n${first}\n\n${keepEnd(rest.join("\n\n"), MAX_HISTORY)}`
  );
}

export const joinTexts = (turns: Turn[]): string => turns.map(({ text }) => text).join("\n\n");

/** A turn's message for an agent with a session. What a person wrote is in it word for word. */
export function composeMessage(task: Task, history: string, notices: Turn[], messages: Turn[]): string {
  const news = notices.map(({ text }) => `From lazy:\n${quote(text)}`);
  return [`The goal of this task: ${task.goal}`, history, ...news, joinTexts(messages) || GO_ON]
    .filter(Boolean)
    .join("\n\n");
}
