import { Database } from "bun:sqlite";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { errorData } from "../common/errors.ts";
import type { Project } from "../config/project.ts";
import { Conversations } from "./conversations.ts";
import { migrate, STORE_FORMAT, storeFormat } from "./migrations.ts";
import { Requests } from "./requests.ts";
import { Tasks } from "./tasks.ts";
import { inTransaction } from "./transaction.ts";
import { Turns } from "./turns.ts";

export const storePath = (project: Project): string => join(project.stateDir, "store.db");

/** Everything that lazy remembers about a project. The daemon is its only writer. */
export class Store {
  readonly tasks: Tasks;
  readonly turns: Turns;
  readonly requests: Requests;
  readonly conversations: Conversations;
  private readonly listeners = new Set<(tasks: string[]) => void>();
  private readonly unannounced = new Set<string>();

  constructor(readonly db: Database) {
    const changed = (task: string): void => {
      // Listeners run after the current transaction, so they never see half of one.
      if (this.unannounced.size === 0) queueMicrotask(() => this.announce());
      this.unannounced.add(task);
    };
    this.tasks = new Tasks(db, changed);
    this.turns = new Turns(db, changed);
    this.requests = new Requests(db, changed);
    this.conversations = new Conversations(db);
  }

  transaction<T>(work: () => T): T {
    return inTransaction(this.db, work);
  }

  /** Grows with every write. */
  changes(): number {
    return this.db.query<{ count: number }, []>("SELECT total_changes() AS count").get()?.count ?? 0;
  }

  /** Calls `listener` with the ids of tasks that changed. Returns the function that unsubscribes. */
  subscribe(listener: (tasks: string[]) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private announce(): void {
    const tasks = [...this.unannounced];
    this.unannounced.clear();
    for (const listener of this.listeners) listener(tasks);
  }
}

function connect(path: string, readonly: boolean): Database {
  const db = new Database(path, readonly ? { readonly } : { create: true });
  db.run("PRAGMA busy_timeout = 5000");
  return db;
}

/** Opens the store for the daemon, creating or migrating it. A write is on disk when it returns. */
export function openStore(project: Project): Store {
  mkdirSync(project.stateDir, { recursive: true, mode: 0o700 });
  const db = connect(storePath(project), false);
  storeFormat(db);
  db.run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON");
  db.run("PRAGMA journal_size_limit = 16777216");
  migrate(db);
  return new Store(db);
}

/** Even a reader needs room for the index of the write-ahead log, unless it has the store to itself for a moment. */
function connectToRead(path: string): Database {
  const db = connect(path, true);
  try {
    storeFormat(db);
    return db;
  } catch (error) {
    db.close();
    if (errorData(error).code !== "disk-full") throw error;
  }
  using alone = connect(path, false);
  alone.run("PRAGMA locking_mode = EXCLUSIVE");
  return inMemoryCopy(alone);
}

/** Opens the store for reading, and creates nothing. A missing or older one is migrated in memory. */
export function readStore(project: Project): Store {
  const file = existsSync(storePath(project)) ? connectToRead(storePath(project)) : undefined;
  const format = file ? storeFormat(file) : 0;
  if (file && format === STORE_FORMAT) return new Store(file);
  const db = file && format > 0 ? inMemoryCopy(file) : new Database(":memory:");
  migrate(db);
  return new Store(db);
}

function inMemoryCopy(file: Database): Database {
  // Bytes 18 and 19 of the header say "write-ahead log", which a database in memory cannot have.
  return Database.deserialize(file.serialize().fill(1, 18, 20));
}
