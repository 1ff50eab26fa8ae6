import type { Database } from "bun:sqlite";
import { indexDocuments } from "./search-index.ts";
import { inTransaction } from "./transaction.ts";

export interface Question {
  text: string;
  createdAt: number;
}

export interface RefusedHost {
  host: string;
  times: number;
  why: string;
}

const MAX_REFUSED_HOSTS = 100;

/** What agents asked for: answers from a person, hosts that the allowlist refused, and tool calls. */
export class Requests {
  constructor(
    private readonly db: Database,
    private readonly changed: (task: string) => void,
  ) {}

  raise(task: string, text: string): void {
    inTransaction(this.db, () => {
      this.db.run("INSERT INTO questions (task, text, createdAt) VALUES (?, ?, ?)", [task, text, Date.now()]);
      indexDocuments(this.db);
    });
    this.changed(task);
  }

  questions(task: string): Question[] {
    return this.db
      .query<Question, [string]>("SELECT text, createdAt FROM questions WHERE task = ? AND open ORDER BY id")
      .all(task);
  }

  /** The open questions of every task, by task id. */
  allQuestions(): Map<string, (Question & { task: string })[]> {
    const sql = "SELECT task, text, createdAt FROM questions WHERE open ORDER BY id";
    return Map.groupBy(this.db.query<Question & { task: string }, []>(sql).all(), ({ task }) => task);
  }

  closeQuestions(task: string): void {
    this.db.run("UPDATE questions SET open = 0 WHERE task = ? AND open", [task]);
  }

  noteRefusedHost(task: string, host: string, why: string): void {
    const known = this.refusedHosts(task);
    if (known.length >= MAX_REFUSED_HOSTS && !known.some((entry) => entry.host === host)) return;
    const sql = "INSERT INTO refusedHosts VALUES (?, ?, 1, ?) ON CONFLICT DO UPDATE SET times = times + 1";
    this.db.run(sql, [task, host, why]);
    this.changed(task);
  }

  refusedHosts(task: string): RefusedHost[] {
    return this.db.query<RefusedHost, [string]>("SELECT host, times, why FROM refusedHosts WHERE task = ?").all(task);
  }

  /** Marks a tool call as begun. For one that was begun before, returns its reply, or null if it never got one. */
  beginCall(task: string, id: string): string | null | undefined {
    if (this.db.run("INSERT OR IGNORE INTO toolCalls (task, id) VALUES (?, ?)", [task, id]).changes) return undefined;
    const sql = "SELECT reply FROM toolCalls WHERE task = ? AND id = ?";
    return this.db.query<{ reply: string | null }, string[]>(sql).get(task, id)?.reply ?? null;
  }

  endCall(task: string, id: string, reply: string): void {
    this.db.run("UPDATE toolCalls SET reply = ? WHERE task = ? AND id = ?", [reply, task, id]);
  }

  forgetCalls(task: string): void {
    this.db.run("DELETE FROM toolCalls WHERE task = ?", [task]);
  }
}
