import type { Database } from "bun:sqlite";
import { refused } from "../common/errors.ts";
import { inTransaction } from "./transaction.ts";

const FIRST = `
CREATE TABLE tasks (
  seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, code TEXT NOT NULL, kind TEXT NOT NULL, goal TEXT NOT NULL,
  status TEXT NOT NULL, reason TEXT, progress TEXT,
  agent TEXT NOT NULL, model TEXT, effort TEXT, session TEXT, sessionUsage TEXT,
  branch TEXT NOT NULL, target TEXT NOT NULL, parent TEXT, after TEXT, attemptOf TEXT, creator TEXT,
  start TEXT, head TEXT, fork TEXT, merging TEXT, reviewed TEXT, landed TEXT, saved TEXT, unrecorded INTEGER NOT NULL DEFAULT 0,
  stray TEXT, standing TEXT, worktree TEXT, runner TEXT, container TEXT, fingerprint TEXT, prepared TEXT,
  intent TEXT, queuedAt INTEGER, retryAt INTEGER,
  retries INTEGER NOT NULL DEFAULT 0, unattended INTEGER NOT NULL DEFAULT 0, resolves INTEGER NOT NULL DEFAULT 0,
  tokens INTEGER NOT NULL DEFAULT 0, costUsd REAL, unpriced INTEGER NOT NULL DEFAULT 0, verdict TEXT,
  createdAt INTEGER NOT NULL, updatedAt INTEGER NOT NULL, lastOutputAt INTEGER
);
CREATE INDEX tasks_by_code ON tasks (code);
CREATE INDEX tasks_by_status ON tasks (status);
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_by_creator ON tasks (creator) WHERE creator IS NOT NULL;
CREATE INDEX tasks_with_intent ON tasks (seq) WHERE intent IS NOT NULL;

CREATE TABLE turns (
  id INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
  role TEXT NOT NULL, kind TEXT NOT NULL, number INTEGER, text TEXT NOT NULL,
  pending INTEGER NOT NULL DEFAULT 0, sentIn INTEGER, outcome TEXT, stopping TEXT, cursor INTEGER,
  agent TEXT, model TEXT, fromCommit TEXT, toCommit TEXT,
  commits TEXT NOT NULL DEFAULT '[]', usage TEXT, checks TEXT NOT NULL DEFAULT '[]',
  createdAt INTEGER NOT NULL, endedAt INTEGER
);
CREATE INDEX turns_by_task ON turns (task);

CREATE TABLE events (
  id INTEGER PRIMARY KEY AUTOINCREMENT, turn INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
  data TEXT NOT NULL
);
CREATE INDEX events_by_turn ON events (turn);

CREATE TABLE questions (
  id INTEGER PRIMARY KEY, task TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
  text TEXT NOT NULL, open INTEGER NOT NULL DEFAULT 1, createdAt INTEGER NOT NULL
);
CREATE INDEX questions_by_task ON questions (task);
CREATE INDEX open_questions ON questions (id) WHERE open;

CREATE TABLE refusedHosts (
  task TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE, host TEXT NOT NULL, times INTEGER NOT NULL,
  why TEXT NOT NULL, PRIMARY KEY (task, host)
);

CREATE TABLE toolCalls (
  task TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE, id TEXT NOT NULL, reply TEXT, PRIMARY KEY (task, id)
);

CREATE TABLE conversations (
  id INTEGER PRIMARY KEY, task TEXT REFERENCES tasks (id) ON DELETE CASCADE,
  agent TEXT NOT NULL, session TEXT NOT NULL, updatedAt INTEGER NOT NULL
);
CREATE INDEX conversations_by_task ON conversations (task);

CREATE TABLE conversationEntries (
  id INTEGER PRIMARY KEY, conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  role TEXT NOT NULL, text TEXT NOT NULL, at INTEGER
);
CREATE INDEX entries_by_conversation ON conversationEntries (conversation);
`;

/** The statements of a trigger that list a turn's text, and its commits. */
const LIST_TURN = `
  INSERT INTO documents (task, kind, source, agent, at)
  SELECT new.task, iif(new.kind IN ('turn', 'pairing'), 'reply', new.kind), new.id,
    iif(new.role = 'agent', new.agent, NULL), coalesce(new.endedAt, new.createdAt)
  FROM tasks WHERE id = new.task AND kind != 'check' AND new.text != '' AND new.kind != 'notice';`;
const LIST_COMMITS = `
  INSERT INTO documents (task, kind, source, part, agent, at)
  SELECT new.task, 'commit', new.id, key, iif(new.role = 'agent', new.agent, NULL), coalesce(new.endedAt, new.createdAt)
  FROM tasks, json_each(new.commits) WHERE tasks.id = new.task AND kind != 'check';`;

/**
 * Triggers list each searchable text in `documents`, and `words` indexes them (see search-index.ts). A changed text
 * gets a new id, and its old words match no document: the SQLite of older Macs cannot delete them from such an index.
 */
const FIRST_SEARCH = `
CREATE TABLE documents (
  id INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT REFERENCES tasks (id) ON DELETE CASCADE,
  kind TEXT NOT NULL, source INTEGER NOT NULL, part INTEGER, agent TEXT, at INTEGER NOT NULL,
  indexed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX documents_by_task ON documents (task);
CREATE INDEX documents_to_index ON documents (id) WHERE NOT indexed;
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', tokenize = 'ascii');

CREATE TRIGGER task_added AFTER INSERT ON tasks WHEN new.kind = 'task' BEGIN
  INSERT INTO documents (task, kind, source, at) VALUES (new.id, 'goal', new.seq, new.createdAt);
END;
CREATE TRIGGER goal_changed AFTER UPDATE OF goal ON tasks WHEN new.kind = 'task' AND new.goal != old.goal BEGIN
  DELETE FROM documents WHERE task = new.id AND kind = 'goal';
  INSERT INTO documents (task, kind, source, at) VALUES (new.id, 'goal', new.seq, new.createdAt);
END;
CREATE TRIGGER turn_added AFTER INSERT ON turns BEGIN ${LIST_TURN} ${LIST_COMMITS} END;
CREATE TRIGGER text_changed AFTER UPDATE OF text ON turns WHEN new.text != old.text BEGIN
  DELETE FROM documents WHERE task = new.task AND source = new.id
    AND kind NOT IN ('goal', 'question', 'conversation', 'commit');
  ${LIST_TURN}
END;
CREATE TRIGGER commits_changed AFTER UPDATE OF commits ON turns WHEN new.commits != old.commits BEGIN
  DELETE FROM documents WHERE task = new.task AND source = new.id AND kind = 'commit';
  ${LIST_COMMITS}
END;
CREATE TRIGGER turn_removed AFTER DELETE ON turns BEGIN
  DELETE FROM documents WHERE task = old.task AND source = old.id AND kind NOT IN ('goal', 'question', 'conversation');
END;
CREATE TRIGGER question_added AFTER INSERT ON questions BEGIN
  INSERT INTO documents (task, kind, source, at) VALUES (new.task, 'question', new.id, new.createdAt);
END;
CREATE TRIGGER entry_added AFTER INSERT ON conversationEntries BEGIN
  INSERT INTO documents (task, kind, source, part, agent, at)
  SELECT task, 'conversation', new.id, id, agent, coalesce(new.at, updatedAt) FROM conversations WHERE id = new.conversation;
END;
`;

/** Step N takes a store from format N to N + 1. A released step is never edited. */
const MIGRATIONS: string[] = [FIRST + FIRST_SEARCH];

export const STORE_FORMAT: number = MIGRATIONS.length;

/** The store's format. One from a newer lazy is refused before anything is written to it. */
export function storeFormat(db: Database): number {
  const format = db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
  if (format > STORE_FORMAT) {
    throw refused(
      `this project's store has format ${format}, from a newer lazy; this one reads up to ${STORE_FORMAT}`,
      {
        code: "newer-store",
        hint: "The store was not touched. Install the newer lazy.",
      },
    );
  }
  return format;
}

/** Brings the store up to date in one transaction, so that a failure leaves it as it was. */
export function migrate(db: Database): void {
  inTransaction(db, () => {
    const steps = MIGRATIONS.slice(storeFormat(db));
    for (const step of steps) db.run(step);
    if (steps.length > 0) db.run(`PRAGMA user_version = ${STORE_FORMAT}`);
  });
}
