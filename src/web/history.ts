import * as z from "zod";
import { defineQuery } from "../operations/operation.ts";
import type { TurnEvent } from "../store/events.ts";

export const turnEvents = defineQuery({
  description: "What an agent said and did during a turn.",
  roles: ["person"],
  input: z.strictObject({ turn: z.number().int() }),
  run: ({ store }, { turn }): TurnEvent[] => store.turns.events(turn).map(({ event }) => event),
});
