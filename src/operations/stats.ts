import * as z from "zod";
import { type Spending, type SpentTurn, spendingOf, spentTurns } from "../store/spending.ts";
import { defineQuery } from "./operation.ts";

export const GROUPINGS = ["task", "agent", "model", "day"] as const;

export type Grouping = (typeof GROUPINGS)[number];

export interface StatsRow extends Spending {
  /** A task's code, a profile, a model or a local date. Null where the agent did not name its model. */
  name: string | null;
}

/** The rows of each grouping are in the order of their first turns. */
export type Stats = { total: Spending } & Record<Grouping, StatsRow[]>;

function localDay(time: number): string {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}

export const stats = defineQuery({
  description: "Turns, time, tokens and cost, by task, agent, model and day. A cost of null is unknown.",
  roles: ["person", "builder"],
  input: z.strictObject({
    days: z.number().int().min(1).max(10_000).optional().describe("Only this many days, counting today"),
  }),
  run({ store }, { days }): Stats {
    const now = new Date();
    const since = days && new Date(now.getFullYear(), now.getMonth(), now.getDate() - days + 1).getTime();
    const turns = spentTurns(store, { since });
    type Read = (turn: SpentTurn) => string | null;
    const rows = (name: Read, key: Read = name): StatsRow[] =>
      [...Map.groupBy(turns, key).values()].map((group) => ({
        name: name(group[0] as SpentTurn),
        ...spendingOf(group),
      }));
    return {
      total: spendingOf(turns),
      // An accepted task's code may be used again.
      task: rows(
        ({ code }) => code,
        ({ task }) => task,
      ),
      agent: rows(({ agent }) => agent),
      model: rows(({ model }) => model),
      day: rows(({ endedAt }) => localDay(endedAt)),
    };
  },
});
