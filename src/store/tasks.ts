import type { Database } from "bun:sqlite";
import { refused } from "../common/errors.ts";
import { nearest } from "../common/text.ts";
import type { Settings } from "../config/schema.ts";
import type { ObjectId } from "../git/git.ts";
import type { Usage } from "./events.ts";
import { canMove, OPEN_STATUSES, type Status } from "./status.ts";
import { Table } from "./table.ts";
import type { CheckResult } from "./turns.ts";

/** A step that was begun. It is stored first, so that a daemon can finish it after a crash. */
export type Intent =
  /** Moves the target, and completes the task. */
  | { type: "land"; from: ObjectId; to: ObjectId }
  /** Moves the task's own branch, and its files with it. */
  | { type: "advance"; from: ObjectId; to: ObjectId }
  /** Begins a merge that conflicts, and asks the agent to resolve it. */
  | { type: "merge" }
  /** Saves the task's work and takes its worktree away; with `restart`, so as to begin again. */
  | { type: "take-down"; restart?: true }
  /** Deletes the container, and what was taken away. */
  | { type: "clean"; restart?: true };

/** A task's work, measured against its target. */
export interface Standing {
  /** The two commits that were compared. */
  of: string;
  files: number;
  additions: number;
  deletions: number;
  /** Commits on the target that the task lacks. */
  behind: number;
  conflicts: boolean;
}

export interface Task {
  seq: number;
  id: string;
  code: string;
  /** The builder and a run of `pre_accept` borrow a task's worktree and sandbox. No list shows them. */
  kind: "task" | "builder" | "check";
  goal: string;
  status: Status;
  /** Why it is queued, interrupted or abandoned. */
  reason: string | null;
  /** What the agent, or lazy, last said that it was doing. */
  progress: string | null;
  /** A profile's name. */
  agent: string;
  model: string | null;
  effort: string | null;
  session: string | null;
  /** The session's totals at the end of the last turn. */
  sessionUsage: Partial<Usage> | null;
  branch: string;
  target: string;
  /** Ids of other tasks: the one that owns `target`, a prerequisite, and the first of a set of attempts. */
  parent: string | null;
  after: string | null;
  attemptOf: string | null;
  /** The task whose agent created this one. Unlike `parent` it never changes, so limits and budgets go by it. */
  creator: string | null;
  /** The commit of its target that the branch started from, or last synced with. */
  start: ObjectId | null;
  /** The last commit that the host and the sandbox agreed on. */
  head: ObjectId | null;
  /** The last commit of a parent that has ended, or of a target since rewritten. Nothing in its history is the task's own work. */
  fork: ObjectId | null;
  /** A commit whose merge into the branch is begun and not yet verified. */
  merging: ObjectId | null;
  /** What a person had before them at their last feedback. */
  reviewed: ObjectId | null;
  landed: ObjectId | null;
  /** A finished task's last state, uncommitted edits included. */
  saved: ObjectId | null;
  /** 1 while the sandbox may hold commits that the host lacks. */
  unrecorded: number;
  /** Set while the sandbox's HEAD is off the branch. */
  stray: { head: string; leftBehind: string[] } | null;
  standing: Standing | null;
  worktree: string | null;
  /** The runner that holds its sandbox, the container's name, and a hash of what the sandbox was made from. */
  runner: Settings["runner"]["type"] | null;
  container: string | null;
  fingerprint: string | null;
  /** The setup command that has run in this sandbox. */
  prepared: string | null;
  intent: Intent | null;
  queuedAt: number | null;
  /** When a queued or interrupted task tries again by itself. */
  retryAt: number | null;
  retries: number;
  /** Turns since a person last spoke. */
  unattended: number;
  /** Times that `accept --resolve` sent it back. */
  resolves: number;
  tokens: number;
  /** Null unless the cost of some turn is known. */
  costUsd: number | null;
  /** 1 once an agent has run at an unknown cost, which makes `costUsd` only a floor. */
  unpriced: number;
  /** The result of its latest check. */
  verdict: CheckResult["status"] | null;
  createdAt: number;
  updatedAt: number;
  lastOutputAt: number | null;
}

export type NewTask = Pick<Task, "code" | "kind" | "goal" | "agent" | "branch" | "target"> & Partial<Task>;

export class Tasks extends Table<Task> {
  constructor(
    db: Database,
    private readonly changed: (task: string) => void,
  ) {
    super(db, "tasks", ["sessionUsage", "stray", "standing", "intent"]);
  }

  add(fields: NewTask): Task {
    const id = crypto.getRandomValues(new Uint8Array(6)).toHex();
    const task = this.insertRow({ id, status: "backlog", createdAt: Date.now(), updatedAt: Date.now(), ...fields });
    this.changed(task.id);
    return task;
  }

  update(id: string, fields: Partial<Task>): Task {
    if (fields.status) {
      const { code, status } = this.get(id);
      if (!canMove(status, fields.status)) throw refused(`${code} is ${status}, so it cannot become ${fields.status}`);
    }
    const task = this.updateRow(id, { updatedAt: Date.now(), ...fields });
    this.changed(id);
    return task;
  }

  remove(id: string): void {
    this.db.run("DELETE FROM tasks WHERE id = ?", [id]);
  }

  /** Of every kind, oldest first. */
  inStatus(...statuses: Status[]): Task[] {
    return this.where(`status IN (${statuses.map(() => "?")}) ORDER BY seq`, ...statuses);
  }

  open(): Task[] {
    return this.inStatus(...OPEN_STATUSES);
  }

  children(id: string): Task[] {
    return this.where("parent = ? ORDER BY seq", id);
  }

  /** Every task of a set of attempts, the first included. */
  attempts(first: string): Task[] {
    return this.where("attemptOf = ? ORDER BY seq", first);
  }

  /** The newest task with this code: an accepted task's code may be used again. */
  withCode(code: string): Task | undefined {
    return this.where("code = ? ORDER BY seq DESC LIMIT 1", code)[0];
  }

  /** By code, or else by a prefix of the id. */
  find(name: string): Task | undefined {
    const task = this.withCode(name);
    if (task) return task.kind === "task" ? task : undefined;
    if (!/^[0-9a-f]+$/.test(name)) return undefined;
    const matches = this.where("id >= ? AND id < ? AND kind = 'task' LIMIT 10", name, `${name}g`);
    if (matches.length < 2) return matches[0];
    const details = matches.map(({ id, code }) => `${id}  ${code}`);
    throw refused(`more than one task's id starts with ${name}`, { details, hint: "Use the task's code." });
  }

  resolve(name: string): Task {
    const task = this.find(name);
    if (task) return task;
    const codes = this.codes();
    const guess = codes.find((code) => code.includes(name)) ?? nearest(name, codes);
    throw refused(`there is no task "${name}"`, {
      code: "no-task",
      hint: guess ? `Did you mean ${guess}?` : "`lazy list --all` shows every task.",
    });
  }

  /** Codes and goals, newest first. Whole rows would take many times as long. */
  labels(statuses: readonly Status[]): [code: string, goal: string][] {
    const sql = `SELECT code, goal FROM tasks WHERE kind = 'task' AND status IN (${statuses.map(() => "?")}) ORDER BY seq DESC`;
    return this.db.query(sql).values(...statuses) as [string, string][];
  }

  /** Newest first. */
  codes(): string[] {
    return this.db.query("SELECT code FROM tasks WHERE kind = 'task' ORDER BY seq DESC").values().flat() as string[];
  }
}
