import { realpathSync } from "node:fs";
import { join } from "node:path";
import { isSessionId } from "../agents/events.ts";
import type { Conversation } from "../agents/harness.ts";
import { errorText } from "../common/errors.ts";
import { SANDBOX_HOME } from "../config/project.ts";
import { placesOf } from "../runner/places.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import { mask } from "../secrets/mask.ts";
import { loadVariables } from "../secrets/variables.ts";
import type { TranscriptEntry } from "../store/events.ts";
import type { Task } from "../store/tasks.ts";
import { Home } from "../supervisor/home.ts";
import type { Core } from "./core.ts";

/** Only the newest are read: the agent can make any number of them. */
const MAX_SESSION_FILES = 50;

export interface Transcript {
  session: string;
  entries: TranscriptEntry[];
}

export interface Capture {
  /** What no earlier capture had. */
  entries: TranscriptEntry[];
  /** The session that was last spoken in. */
  session?: string;
  problems: string[];
}

type HomeReader = {
  list(glob: string): Promise<{ path: string; modifiedAt: number }[]>;
  read(path: string): Promise<string>;
};

/** With no sandbox running, nothing can swap a folder for a link between the check and the read. */
function homeReader(core: Core, task: Task, sandbox: Sandbox | undefined): HomeReader {
  if (sandbox) {
    return { list: (glob) => sandbox.call("listHome", { glob }), read: (path) => sandbox.call("readHome", { path }) };
  }
  const home = new Home(join(placesOf(core.project, task).worktree, SANDBOX_HOME), undefined);
  const isPlain = (path: string): boolean => realpathSync(path) === path;
  return {
    list: async (glob) => home.list(glob).filter(({ path }) => isPlain(join(home.path, path))),
    read: async (path) => home.read(path) ?? "",
  };
}

/** Stores transcripts, given oldest first. If one cannot be saved, what was said in it `since` then is still returned. */
export async function saveTranscripts(
  core: Core,
  task: Task | undefined,
  transcripts: Transcript[],
  since: number,
): Promise<Capture> {
  const { secrets } = await loadVariables(core.project, task?.id ?? "");
  const capture: Capture = { entries: [], problems: [] };
  for (const { session, entries: raw } of transcripts.filter(({ entries }) => entries.length > 0)) {
    const entries = raw.map((entry) => ({ ...entry, text: mask(entry.text, secrets).toWellFormed() }));
    let added: TranscriptEntry[];
    try {
      const key = { task: task?.id ?? null, agent: task?.agent ?? "claude-code", session };
      added = core.store.conversations.capture(key, entries);
    } catch (error) {
      capture.problems.push(`The conversation could not be saved; its file is untouched: ${errorText(error)}`);
      added = entries.filter(({ at }) => at !== null && at >= since);
    }
    capture.entries = capture.entries.concat(added);
    if (added.some(({ role }) => role === "human")) capture.session = session;
  }
  return capture;
}

/** Captures every session file in a task's sandbox home. It never throws: what went wrong is among the `problems`. */
export async function captureSessions(
  core: Core,
  task: Task,
  { sessionGlob, sessionOf, transcript }: Conversation,
  sandbox: Sandbox | undefined,
  since: number,
): Promise<Capture> {
  const problems: string[] = [];
  const report = (error: unknown): undefined =>
    void problems.push(`The conversation could not be captured; its file is untouched: ${errorText(error)}`);
  const home = homeReader(core, task, sandbox);
  const files = ((await home.list(sessionGlob("*")).catch(report)) ?? [])
    .map((file) => ({ ...file, session: sessionOf(file.path) }))
    .filter(({ session }) => isSessionId(session))
    .sort((a, b) => a.modifiedAt - b.modifiedAt)
    .slice(-MAX_SESSION_FILES);
  if (!transcript) {
    return { entries: [], session: files.findLast(({ modifiedAt }) => modifiedAt >= since)?.session, problems };
  }
  const transcripts: Transcript[] = [];
  for (const { path, session } of files) {
    transcripts.push({ session, entries: transcript((await home.read(path).catch(report)) ?? "") });
  }
  const saved = await saveTranscripts(core, task, transcripts, since).catch(report);
  return { entries: [], ...saved, problems: [...problems, ...(saved?.problems ?? [])] };
}
