import type { Usage } from "./events.ts";
import type { Store } from "./store.ts";
import type { Turn } from "./turns.ts";

/** What some turns took. */
export interface Spending extends Usage {
  turns: number;
  durationMs: number;
  /** Turns whose tokens are not all known, so that the counts are only a floor. */
  unmeteredTurns: number;
  /** Null unless the cost of every turn is known. */
  costUsd: number | null;
  /** What the turns with a known cost add up to. */
  knownCostUsd: number;
}

export interface SpentTurn extends Pick<Turn, "task" | "kind" | "agent" | "model" | "usage" | "createdAt"> {
  code: string;
  endedAt: number;
}

/** The ended turns and pairings in which an agent ran, oldest first. Their texts, which can be large, stay on disk. */
export function spentTurns({ db }: Store, { task, since = 0 }: { task?: string; since?: number }): SpentTurn[] {
  const sql = `SELECT task, code, turns.kind, turns.agent, turns.model, usage, turns.createdAt, endedAt
    FROM turns JOIN tasks ON tasks.id = task
    WHERE (turns.kind = 'pairing' OR (turns.kind = 'turn' AND cursor IS NOT NULL)) AND endedAt >= ?
    ${task ? "AND task = ?" : ""} ORDER BY turns.id`;
  return db
    .query<Omit<SpentTurn, "usage"> & { usage: string | null }, (string | number)[]>(sql)
    .all(since, ...(task ? [task] : []))
    .map((row) => ({ ...row, usage: row.usage ? JSON.parse(row.usage) : null }));
}

/** Of a pairing, only what its summary took is known. */
const isMetered = ({ kind, usage }: SpentTurn): boolean => kind === "turn" && usage !== null;

export function spendingOf(turns: SpentTurn[]): Spending {
  const sum = (read: (turn: SpentTurn) => number | null | undefined): number =>
    turns.reduce((total, turn) => total + (read(turn) ?? 0), 0);
  const knownCostUsd = Number(sum(({ usage }) => usage?.costUsd).toFixed(8));
  return {
    turns: turns.length,
    durationMs: sum(({ createdAt, endedAt }) => endedAt - createdAt),
    inputTokens: sum(({ usage }) => usage?.inputTokens),
    outputTokens: sum(({ usage }) => usage?.outputTokens),
    cachedTokens: sum(({ usage }) => usage?.cachedTokens),
    unmeteredTurns: sum((turn) => Number(!isMetered(turn))),
    costUsd: turns.every((turn) => isMetered(turn) && turn.usage?.costUsd !== null) ? knownCostUsd : null,
    knownCostUsd,
  };
}
