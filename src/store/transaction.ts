import type { Database } from "bun:sqlite";

/**
 * Takes the write lock at the start. A reader holds it for a moment at times, and SQLite waits for it only there: a
 * transaction that has already read fails at once with "database is locked".
 */
export function inTransaction<T>(db: Database, work: () => T): T {
  return db.transaction(work).immediate();
}
