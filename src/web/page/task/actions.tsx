import { Check, GitMerge, MessageSquare, Play, RotateCcw, Square } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { TaskView } from "../../../operations/views.ts";
import { isActive, isFinished, needsPerson } from "../../../store/status.ts";
import { call } from "../connection.ts";
import { useAction, useKeys } from "../hooks.ts";
import { Dialog, Form, TextBox } from "../parts/controls.tsx";
import { Problem } from "../parts/notices.tsx";
import { AcceptDialog } from "./accept.tsx";
import { Composer } from "./composer.tsx";
import { written } from "./feedback.ts";
import type { Review } from "./review.ts";
import { syncTask } from "./sync.ts";

function RejectDialog({ task, onClose }: { task: TaskView; onClose(): void }): VNode {
  const [reason, setReason] = useState("");
  const action = useAction();
  const reject = (): Promise<void> =>
    call("reject", { task: task.id, reason: reason.trim() || undefined }).then(onClose);
  return (
    <Dialog title={`Reject ${task.code}`} onClose={onClose}>
      <Form onSubmit={() => action.run(reject)}>
        <p>Its work is kept, and you can reopen it.</p>
        <TextBox label="Reason" placeholder="Reason (optional)" value={reason} onInput={setReason} />
        <Problem error={action.error} />
        <div class="bar end">
          <button type="submit" class="danger" disabled={action.isBusy}>
            Reject task
          </button>
        </div>
      </Form>
    </Dialog>
  );
}

/** The buttons that the task's state allows, and their dialogs. */
export function Actions({ review }: { review: Review }): VNode {
  const { task, diff } = review;
  const { status } = task;
  const [dialog, setDialog] = useState<"accept" | "reject" | "feedback" | null>(null);
  const action = useAction();
  const close = (): void => setDialog(null);
  const comments = written(review.draft.value).length;
  const isOpen = !isFinished(status);
  const canAccept = needsPerson(status) && diff !== undefined;
  useKeys({
    a: canAccept && (() => setDialog("accept")),
    x: isOpen && (() => setDialog("reject")),
    r: isOpen && (() => setDialog("feedback")),
  });
  const button = (label: ComponentChildren, work: () => Promise<unknown>): VNode => (
    <button type="button" disabled={action.isBusy} onClick={() => action.run(work)}>
      {label}
    </button>
  );
  const simple = (name: "start" | "stop" | "resume" | "reopen", label: ComponentChildren): VNode =>
    button(label, () => call(name, { task: task.id }));
  return (
    <>
      <div class="bar wrap actions">
        {isOpen && (
          <button type="button" class="quiet" onClick={() => setDialog("reject")}>
            Reject
          </button>
        )}
        {needsPerson(status) &&
          button(
            <>
              <GitMerge /> Sync
            </>,
            () => syncTask(review),
          )}
        {status === "backlog" &&
          simple(
            "start",
            <>
              <Play /> Start
            </>,
          )}
        {isActive(status) &&
          simple(
            "stop",
            <>
              <Square /> Stop
            </>,
          )}
        {status === "interrupted" &&
          simple(
            "resume",
            <>
              <Play /> Resume
            </>,
          )}
        {status === "abandoned" &&
          simple(
            "reopen",
            <>
              <RotateCcw /> Reopen
            </>,
          )}
        {isOpen && (
          <button type="button" class={comments > 0 ? "primary" : ""} onClick={() => setDialog("feedback")}>
            <MessageSquare /> Feedback {comments > 0 && <span class="count">{comments}</span>}
          </button>
        )}
        {needsPerson(status) && (
          <button type="button" class="approve" disabled={!canAccept} onClick={() => setDialog("accept")}>
            <Check /> Accept
          </button>
        )}
      </div>
      <Problem error={action.error ?? review.error} />
      {dialog === "accept" && diff && <AcceptDialog review={{ ...review, diff }} onClose={close} />}
      {dialog === "reject" && <RejectDialog task={task} onClose={close} />}
      {dialog === "feedback" && (
        <Dialog title={`Feedback for ${task.code}`} onClose={close}>
          <Composer review={review} onSent={close} />
        </Dialog>
      )}
    </>
  );
}
