import type { Database } from "bun:sqlite";
import type { TranscriptEntry } from "./events.ts";
import { indexDocuments } from "./search-index.ts";
import { Table } from "./table.ts";
import { inTransaction } from "./transaction.ts";

/** An agent's session, captured from its file after a pairing or a builder's run. */
export interface Conversation {
  id: number;
  /** Null for a pairing with no task. */
  task: string | null;
  agent: string;
  session: string;
  updatedAt: number;
}

export class Conversations extends Table<Conversation> {
  constructor(db: Database) {
    super(db, "conversations", []);
  }

  /** Adds the entries that an earlier capture of the session did not have, and returns them. Nothing stored is removed. */
  capture(key: Pick<Conversation, "task" | "agent" | "session">, entries: TranscriptEntry[]): TranscriptEntry[] {
    return inTransaction(this.db, () => {
      const [known] = this.where("task IS ? AND agent = ? AND session = ?", key.task, key.agent, key.session);
      const fields = { ...key, updatedAt: Date.now() };
      const { id } = known ? this.updateRow(known.id, fields) : this.insertRow(fields);
      const stored = this.entries(id);
      const firstNew = entries.findIndex((entry, index) => entry.text !== stored[index]?.text);
      const added = firstNew < 0 ? [] : entries.slice(firstNew);
      const insert = this.db.query(
        "INSERT INTO conversationEntries (conversation, role, text, at) VALUES (?, ?, ?, ?)",
      );
      for (const { role, text, at } of added) insert.run(id, role, text, at);
      indexDocuments(this.db);
      return added;
    });
  }

  of(task: string): Conversation[] {
    return this.where("task = ? ORDER BY id", task);
  }

  entries(id: number): TranscriptEntry[] {
    const sql = "SELECT role, text, at FROM conversationEntries WHERE conversation = ? ORDER BY id";
    return this.db.query<TranscriptEntry, [number]>(sql).all(id);
  }
}
