import type { Database } from "bun:sqlite";
import { refused } from "../common/errors.ts";

const FIRST = `
CREATE TABLE tasks (
  seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, code TEXT NOT NULL, kind TEXT NOT NULL, goal TEXT NOT NULL,
  status TEXT NOT NULL, reason TEXT, progress TEXT,
  agent TEXT NOT NULL, model TEXT, effort TEXT, session TEXT, sessionUsage TEXT,
  branch TEXT NOT NULL, target TEXT NOT NULL, parent TEXT, after TEXT, attemptOf TEXT,
  start TEXT, head TEXT, fork TEXT, merging TEXT, reviewed TEXT, landed TEXT, saved TEXT, unrecorded INTEGER NOT NULL DEFAULT 0,
  stray TEXT, standing TEXT, worktree TEXT, runner TEXT, container TEXT, fingerprint TEXT, prepared TEXT,
  intent TEXT, queuedAt INTEGER, retryAt INTEGER,
  retries INTEGER NOT NULL DEFAULT 0, unattended INTEGER NOT NULL DEFAULT 0, resolves INTEGER NOT NULL DEFAULT 0,
  tokens INTEGER NOT NULL DEFAULT 0, costUsd REAL, verdict TEXT,
  createdAt INTEGER NOT NULL, updatedAt INTEGER NOT NULL, lastOutputAt INTEGER
);
CREATE INDEX tasks_by_code ON tasks (code);
CREATE INDEX tasks_by_status ON tasks (status);
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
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

/** Step N takes a store from format N to N + 1. A released step is never edited. */
const MIGRATIONS: string[] = [FIRST];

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
  db.transaction(() => {
    const steps = MIGRATIONS.slice(storeFormat(db));
    for (const step of steps) db.run(step);
    if (steps.length > 0) db.run(`PRAGMA user_version = ${STORE_FORMAT}`);
  }).immediate();
}
