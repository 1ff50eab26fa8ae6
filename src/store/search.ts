import type { SQLQueryBindings } from "bun:sqlite";
import { DOCUMENT_TEXT, type TextKind } from "./search-index.ts";
import type { Filter, Query, Term } from "./search-query.ts";
import { type Snippet, snippetOf } from "./search-snippet.ts";
import type { Status } from "./status.ts";
import type { Store } from "./store.ts";

/** Only the newest matches are ranked. Words that match more than this tell texts apart no better than their age does. */
const RANKED = 5000;

/** A match in a goal says what a task is about. One in a conversation may be a line of some tool's output. */
const WEIGHT = "CASE d.kind WHEN 'goal' THEN 2 WHEN 'commit' THEN 1.3 WHEN 'conversation' THEN 0.8 ELSE 1 END";

export interface Hit extends Snippet {
  /** The task's code and id. Null for a conversation with no task. */
  task: string | null;
  taskId: string | null;
  status: Status | null;
  goal: string | null;
  kind: TextKind;
  agent: string;
  at: number;
  /** The number of the turn, for a reply or a commit. */
  turn: number | null;
  commit: string | null;
  conversation: number | null;
}

/** Collects the values of a statement as its text is put together. */
class Values {
  readonly all: SQLQueryBindings[] = [];

  mark(value: SQLQueryBindings): string {
    return `?${this.all.push(value)}`;
  }
}

/** Words hold only letters and digits, so none can end the quotes. */
const phraseOf = ({ words, prefix }: Term): string => `"${words.join(" ")}"${prefix ? "*" : ""}`;

const isPlain = ({ literal }: Term): boolean => literal === undefined;

/** Whether a document holds the term, for what one MATCH cannot say. */
function holds(term: Term, values: Values, wordsAreMatched: boolean = false): string {
  const tests: string[] = [];
  if (term.words.length > 0 && !wordsAreMatched)
    tests.push(`+d.id IN (SELECT rowid FROM words WHERE words MATCH ${values.mark(phraseOf(term))})`);
  if (term.literal !== undefined) {
    const text = /[a-z]/.test(term.literal) ? `lower(${DOCUMENT_TEXT})` : DOCUMENT_TEXT;
    tests.push(`instr(${text}, ${values.mark(term.literal)})`);
  }
  return `(${tests.join(" AND ")})`;
}

function taskIds({ tasks }: Store, name: string): string[] {
  const named = tasks.where("code = ?", name);
  return (named.length > 0 ? named : [tasks.resolve(name)]).map(({ id }) => id);
}

function passes(store: Store, { field, values: given }: Filter, values: Values): string {
  const list = (field === "task" ? given.flatMap((name) => taskIds(store, `${name}`)) : given).map((value) =>
    values.mark(value),
  );
  const tests: Record<Filter["field"], string> = {
    task: `d.task IN (${list})`,
    status: `+d.task IN (SELECT id FROM tasks WHERE status IN (${list}))`,
    agent: `(d.agent IN (${list}) OR d.agent IS NULL AND +d.task IN (SELECT id FROM tasks WHERE agent IN (${list})))`,
    in: `d.kind IN (${list})`,
    after: `d.at >= ${list}`,
    before: `d.at < ${list}`,
  };
  return tests[field];
}

/** Filters of one field that lists things are alternatives. All others must hold together. */
function filterTests(store: Store, filters: Filter[], values: Values): string[] {
  const sets = Map.groupBy(filters, (filter) =>
    filter.negated || filter.field === "after" || filter.field === "before" ? filter : filter.field,
  );
  return [...sets.values()].map((set) => {
    const test = set.map((filter) => passes(store, filter, values)).join(" OR ");
    return set[0]?.negated ? `(${test}) IS NOT TRUE` : `(${test})`;
  });
}

/** A statement for the ids and scores of the newest matches. A lower score is better. */
function candidates(store: Store, { groups, excluded, filters }: Query, limit: number, values: Values): string {
  const tests = filterTests(store, filters, values);
  const indexed = groups.filter((group) => group.every(({ words }) => words.length > 0));
  for (const group of groups) {
    const isMatched = indexed.includes(group);
    if (isMatched && group.every(isPlain)) continue;
    tests.push(`(${group.map((term) => holds(term, values, isMatched && group.length === 1)).join(" OR ")})`);
  }
  const inMatch = indexed.length > 0 ? excluded.filter(isPlain) : [];
  for (const term of excluded) if (!inMatch.includes(term)) tests.push(`NOT ${holds(term, values)}`);
  const where = tests.join(" AND ") || "1";
  if (indexed.length === 0)
    return `SELECT d.id, 0 AS score FROM documents d WHERE ${where} ORDER BY d.id DESC LIMIT ${limit}`;
  const wanted = indexed.map((group) => `(${group.map(phraseOf).join(" OR ")})`).join(" AND ");
  const match = inMatch.length > 0 ? `(${wanted}) NOT (${inMatch.map(phraseOf).join(" OR ")})` : wanted;
  return `SELECT d.id, bm25(words) * ${WEIGHT} AS score FROM words CROSS JOIN documents d ON d.id = words.rowid
    WHERE words MATCH ${values.mark(match)} AND ${where} ORDER BY words.rowid DESC LIMIT ${RANKED}`;
}

/** The best matches first; with no words to rank by, the newest. */
export function searchStore(store: Store, query: Query, limit: number): Hit[] {
  const values = new Values();
  const sql = `
    SELECT t.code AS task, d.task AS taskId, t.status, t.goal, d.kind, coalesce(d.agent, t.agent) AS agent, d.at,
      turn.number AS turn, iif(d.kind = 'commit', json_extract(turn.commits, '$[' || d.part || '].sha'), NULL) AS "commit",
      iif(d.kind = 'conversation', d.part, NULL) AS conversation, ${DOCUMENT_TEXT} AS text
    FROM (SELECT * FROM (${candidates(store, query, limit, values)}) ORDER BY score, id DESC LIMIT ${limit}) best
    CROSS JOIN documents d ON d.id = best.id LEFT JOIN tasks t ON t.id = d.task
    LEFT JOIN turns turn ON d.kind IN ('reply', 'commit') AND turn.id = d.source
    ORDER BY best.score, best.id DESC`;
  using statement = store.db.prepare<Omit<Hit, keyof Snippet> & { text: string }, SQLQueryBindings[]>(sql);
  const terms = query.groups.flat();
  return Array.from(statement.iterate(...values.all), ({ text, ...hit }) => ({ ...hit, ...snippetOf(text, terms) }));
}
