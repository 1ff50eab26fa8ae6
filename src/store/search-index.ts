import type { Database } from "bun:sqlite";
import { isAscii, wordList } from "./search-words.ts";

export const TEXT_KINDS = [
  "goal",
  "prompt",
  "feedback",
  "comment",
  "reply",
  "question",
  "commit",
  "note",
  "conversation",
] as const;

export type TextKind = (typeof TEXT_KINDS)[number];

/** The text that the row `d` of `documents` points to. It is stored once, in its own table. */
export const DOCUMENT_TEXT = `CASE d.kind
  WHEN 'goal' THEN (SELECT goal FROM tasks WHERE seq = d.source)
  WHEN 'question' THEN (SELECT text FROM questions WHERE id = d.source)
  WHEN 'conversation' THEN (SELECT text FROM conversationEntries WHERE id = d.source)
  WHEN 'commit' THEN (SELECT json_extract(commits, '$[' || d.part || '].subject') || char(10) ||
    coalesce(json_extract(commits, '$[' || d.part || '].body'), '') FROM turns WHERE id = d.source)
  ELSE (SELECT text FROM turns WHERE id = d.source) END`;

const UNINDEXED = `SELECT id, ${DOCUMENT_TEXT} AS text FROM documents d WHERE NOT indexed ORDER BY id`;

/**
 * Indexes the documents that triggers have listed. They cannot do it themselves: none of SQLite's tokenizers finds the
 * words in Japanese. Call it in the transaction that wrote the text.
 */
export function indexDocuments(db: Database): void {
  const listed = db.query<{ id: number; text: string | null }, []>(UNINDEXED).all();
  for (const { id, text } of listed) {
    const words = text && !isAscii(text) ? wordList(text).join(" ") : text;
    db.query("INSERT INTO words (rowid, text) VALUES (?, ?)").run(id, words);
  }
  if (listed.length > 0) db.query("UPDATE documents SET indexed = 1 WHERE NOT indexed").run();
}
