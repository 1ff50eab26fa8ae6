import * as z from "zod";
import type { Conversation } from "../store/conversations.ts";
import type { RefusedHost } from "../store/requests.ts";
import { defineQuery, EVERYONE, taskName } from "./operation.ts";
import { type TaskView, type TurnView, taskView, turnView, viewOf } from "./views.ts";

export interface TaskDetail extends TaskView {
  session: string | null;
  turns: TurnView[];
  children: TaskView[];
  refusedHosts: RefusedHost[];
  conversations: Conversation[];
}

export const show = defineQuery({
  description: "Show one task with its history: messages, replies, commits and check results.",
  roles: EVERYONE,
  input: z.strictObject({ task: taskName }),
  run({ store }, input): TaskDetail {
    const { id, session } = store.tasks.resolve(input.task);
    return {
      ...viewOf(store, id),
      session,
      turns: store.turns.of(id).map(turnView),
      children: store.tasks.children(id).map((child) => taskView(child)),
      refusedHosts: store.requests.refusedHosts(id),
      conversations: store.conversations.of(id),
    };
  },
});
