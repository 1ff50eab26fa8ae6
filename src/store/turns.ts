import type { Database } from "bun:sqlite";
import type { ObjectId } from "../git/git.ts";
import type { TurnEvent, Usage } from "./events.ts";
import { Table } from "./table.ts";

export interface Commit {
  sha: ObjectId;
  subject: string;
  body: string;
}

export interface CheckResult {
  name: "setup" | "post_turn" | "pre_accept";
  command: string;
  status: "passed" | "failed" | "timed-out" | "did-not-run";
  exitCode: number | null;
  output: string;
  durationMs: number;
}

export type Outcome = "running" | "done" | "failed" | "stopped" | "interrupted";

/** One entry of a task's history: a message, an agent's turn, or something that lazy did. */
export interface Turn {
  id: number;
  task: string;
  role: "human" | "agent" | "system";
  /** `feedback` asks for a turn; a `comment` or a `notice` waits for one; a `note` is only history. */
  kind: "prompt" | "feedback" | "comment" | "notice" | "note" | "turn" | "pairing";
  /** Counts the task's turns and pairings from 1. */
  number: number | null;
  text: string;
  /** 1 until the agent is known to have read it. */
  pending: number;
  /** The turn that last carried this message. */
  sentIn: number | null;
  outcome: Outcome | null;
  /** Why lazy is ending this turn early. */
  stopping: string | null;
  /** The last stored piece of the sandbox's spool; null until the agent is about to start. */
  cursor: number | null;
  agent: string | null;
  model: string | null;
  fromCommit: ObjectId | null;
  toCommit: ObjectId | null;
  commits: Commit[];
  usage: Usage | null;
  checks: CheckResult[];
  createdAt: number;
  endedAt: number | null;
}

export type NewTurn = Pick<Turn, "task" | "role" | "kind" | "text"> & Partial<Turn>;

export interface StoredEvent {
  id: number;
  turn: number;
  event: TurnEvent;
}

export class Turns extends Table<Turn> {
  constructor(
    db: Database,
    private readonly changed: (task: string) => void,
  ) {
    super(db, "turns", ["commits", "usage", "checks"]);
  }

  add(fields: NewTurn): Turn {
    const numbered = fields.kind === "turn" || fields.kind === "pairing";
    const number = numbered ? (this.latestNumbered(fields.task)?.number ?? 0) + 1 : null;
    const turn = this.insertRow({ number, createdAt: Date.now(), ...fields });
    this.changed(turn.task);
    return turn;
  }

  /** Something that lazy did, which the agent is told at its next turn. */
  addNotice(task: string, text: string): Turn {
    return this.add({ task, role: "system", kind: "notice", text, pending: 1 });
  }

  /** Something that lazy did, for the history alone. */
  addNote(task: string, text: string, fields: Partial<Turn> = {}): Turn {
    return this.add({ task, role: "system", kind: "note", text, ...fields });
  }

  update(id: number, fields: Partial<Turn>): Turn {
    const turn = this.updateRow(id, fields);
    this.changed(turn.task);
    return turn;
  }

  of(task: string): Turn[] {
    return this.where("task = ? ORDER BY id", task);
  }

  pending(task: string): Turn[] {
    return this.where("task = ? AND pending ORDER BY id", task);
  }

  /** The agent's latest supervised turn. */
  latest(task: string): Turn | undefined {
    return this.last(task, "kind = 'turn'");
  }

  /** The latest turn or pairing. */
  latestNumbered(task: string): Turn | undefined {
    return this.last(task, "number IS NOT NULL");
  }

  /** The messages that `turn` carried have been read. */
  markRead(turn: Turn): void {
    this.db.run("UPDATE turns SET pending = 0 WHERE task = ? AND sentIn = ? AND pending", [turn.task, turn.id]);
  }

  addEvents(turn: Turn, events: TurnEvent[]): void {
    const insert = this.db.query("INSERT INTO events (turn, data) VALUES (?, ?)");
    for (const event of events) insert.run(turn.id, JSON.stringify(event));
    this.changed(turn.task);
  }

  /** A turn's events after the one with id `after`. */
  events(turn: number, after: number = 0, limit: number = -1): StoredEvent[] {
    return this.db
      .query<{ id: number; data: string }, number[]>(
        "SELECT id, data FROM events WHERE turn = ? AND id > ? ORDER BY id LIMIT ?",
      )
      .all(turn, after, limit)
      .map(({ id, data }) => ({ id, turn, event: JSON.parse(data) }));
  }

  private last(task: string, condition: string): Turn | undefined {
    return this.where(`task = ? AND ${condition} ORDER BY id DESC LIMIT 1`, task)[0];
  }
}
