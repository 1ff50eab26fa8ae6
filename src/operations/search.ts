import * as z from "zod";
import { refused } from "../common/errors.ts";
import type { Conversation } from "../store/conversations.ts";
import type { TranscriptEntry } from "../store/events.ts";
import { type Hit, searchStore } from "../store/search.ts";
import { parseQuery } from "../store/search-query.ts";
import { defineQuery, EVERYONE } from "./operation.ts";

export const DEFAULT_HITS = 20;

export const search = defineQuery({
  description:
    "Search the project's history, best match first: goals, prompts, replies, comments, commit messages and " +
    'captured conversations. A query has words, "phrases", prefix*, OR and NOT, and the filters task:, status:, ' +
    "agent:, in: (goal, prompt, feedback, comment, reply, question, commit, note, conversation), after: and before: " +
    "(2026-01-31 or 3d). Read a result in full with lazy_show or lazy_conversation.",
  roles: EVERYONE,
  input: z.strictObject({
    query: z
      .string()
      .max(4000, "is longer than 4,000 characters")
      .regex(/[^\s\0]/, "is empty"),
    limit: z
      .number()
      .int()
      .min(1, "is at least 1")
      .max(1000, "is at most 1,000")
      .optional()
      .describe(`Default: ${DEFAULT_HITS}`),
  }),
  run: ({ store }, { query, limit = DEFAULT_HITS }): Hit[] => searchStore(store, parseQuery(query), limit),
});

export interface ConversationDetail extends Conversation {
  /** The code of its task. */
  code: string | null;
  entries: TranscriptEntry[];
}

export const conversation = defineQuery({
  description: "Read a captured conversation of a pairing or of the builder, by the id that a search gave.",
  roles: EVERYONE,
  input: z.strictObject({ id: z.number().int() }),
  run({ store }, { id }): ConversationDetail {
    const [found] = store.conversations.where("id = ?", id);
    if (!found) throw refused(`there is no conversation ${id}`, { hint: "`lazy search in:conversation` finds them." });
    return { ...found, code: found.task && store.tasks.get(found.task).code, entries: store.conversations.entries(id) };
  },
});

export const SEARCHING = { search, conversation };
