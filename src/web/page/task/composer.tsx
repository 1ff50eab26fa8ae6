import { Trash } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../connection.ts";
import { useAction } from "../hooks.ts";
import { Checkbox, Form, IconButton, TextBox } from "../parts/controls.tsx";
import { Problem } from "../parts/notices.tsx";
import { go } from "../route.ts";
import { feedbackText, placeOf, written } from "./feedback.ts";
import type { Review } from "./review.ts";

/** Sends the summary and all line comments as one message. */
export function Composer({ review, onSent }: { review: Review; onSent?(): void }): VNode {
  const { task, draft, diff } = review;
  const action = useAction();
  const [now, setNow] = useState(false);
  const reviewed = diff?.to ?? undefined;
  const message = feedbackText(draft.value, reviewed);
  const isWorking = task.status === "working";
  const drop = (ids: string[]): void => {
    draft.value = { ...draft.value, comments: draft.value.comments.filter(({ id }) => !ids.includes(id)) };
  };
  const send = (startsTurn: boolean): void => {
    if (!message) return;
    const sent = draft.value;
    action.run(async () => {
      if (startsTurn) await call("unblock", { task: task.id, message, reviewed, now: isWorking && now });
      else await call("comment", { task: task.id, message });
      // Whatever was typed while the daemon answered is not yet sent.
      drop(sent.comments.map(({ id }) => id));
      if (draft.value.summary === sent.summary) draft.value = { ...draft.value, summary: "" };
      if (startsTurn) review.catchUp();
      setNow(false);
      onSent?.();
      go("task", task.id);
    });
  };
  return (
    <Form class="composer" onSubmit={() => send(true)}>
      <TextBox
        label="Feedback"
        placeholder={
          task.questions.length > 0 ? "Answer the question, or give feedback" : "Tell the agent what to change"
        }
        value={draft.value.summary}
        onInput={(summary) => (draft.value = { ...draft.value, summary })}
      />
      {written(draft.value).map((comment) => (
        <div key={comment.id} class="bar drafted">
          <code class="clip">{placeOf(comment)}</code>
          <span class="clip grow" title={comment.text}>
            {comment.text}
          </span>
          <IconButton icon={Trash} label="Delete comment" onClick={() => drop([comment.id])} />
        </div>
      ))}
      <Problem error={action.error} />
      <div class="bar end wrap">
        {isWorking && (
          <Checkbox checked={now} onChange={setNow}>
            Interrupt the running turn
          </Checkbox>
        )}
        <button type="button" title="Starts no turn" disabled={!message || action.isBusy} onClick={() => send(false)}>
          Leave for next turn
        </button>
        <button type="submit" class="primary" disabled={!message || action.isBusy}>
          Send feedback
        </button>
      </div>
    </Form>
  );
}
