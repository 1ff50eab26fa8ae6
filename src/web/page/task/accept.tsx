import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { count } from "../../../common/text.ts";
import type { Diff } from "../../../operations/diff.ts";
import { call } from "../connection.ts";
import { draftOf } from "../drafts.ts";
import { shortId } from "../format.ts";
import { useAction } from "../hooks.ts";
import { Size, Verdict } from "../parts/badges.tsx";
import { Checkbox, Dialog, Form, TextBox } from "../parts/controls.tsx";
import { Problem, toast } from "../parts/notices.tsx";
import { go } from "../route.ts";
import { written } from "./feedback.ts";
import { type Review, totalsOf } from "./review.ts";
import { syncTask } from "./sync.ts";

export function AcceptDialog({ review, onClose }: { review: Review & { diff: Diff }; onClose(): void }): VNode {
  const { id, code, target, verdict } = review.task;
  // What the dialog says when it opens is what it accepts.
  const [diff] = useState(review.diff);
  const message = draftOf(`${id}-commit`, "");
  const [merge, setMerge] = useState(false);
  const [approved, setApproved] = useState<string[]>([]);
  const [progress, setProgress] = useState("");
  const [aborter] = useState(new AbortController());
  useEffect(() => () => aborter.abort(), [aborter]);
  const action = useAction();
  const unsent = written(review.draft.value).length;
  const isApproved = diff.protected.every((path) => approved.includes(path));

  const accept = async (): Promise<void> => {
    const input = {
      task: id,
      reviewed: diff.to ?? undefined,
      merge,
      message: message.value.trim() || undefined,
      approveFiles: approved,
    };
    const { commit, rivals } = await call("accept", input, { signal: aborter.signal, onProgress: setProgress }).finally(
      review.refresh,
    );
    toast(
      commit
        ? `Accepted ${code} into ${target} as ${shortId(commit)}.`
        : `Accepted ${code}. ${target} already had everything.`,
    );
    message.value = "";
    onClose();
    if (rivals.length > 0) go("compare", id);
  };
  const lookAgain = (): void => {
    review.catchUp();
    onClose();
    go("task", id, "changes");
  };
  const remedy = (hint: string, label: string, onClick: () => void): VNode => (
    <div class="bar wrap">
      <span class="grow">{hint}</span>
      <button type="button" onClick={onClick}>
        {label}
      </button>
    </div>
  );
  return (
    <Dialog title={`Accept ${code}`} onClose={onClose}>
      <Form onSubmit={() => isApproved && action.run(accept)}>
        <p>
          Lands {diff.to && <code>{shortId(diff.to)}</code>} on <code>{target}</code>. If the task has moved since,
          nothing lands.
        </p>
        <p class="bar soft wrap">
          {count(diff.files.length, "file")} <Size {...totalsOf(diff)} /> <Verdict status={verdict} />
          {unsent > 0 && <span class="tinted amber">{count(unsent, "comment")} not sent</span>}
        </p>
        <TextBox
          label="Commit message"
          placeholder="Commit message. By default, the goal and the agent's summary."
          value={message.value}
          onInput={(text) => (message.value = text)}
        />
        <Checkbox checked={merge} onChange={setMerge}>
          Keep the task's commits, under a merge commit
        </Checkbox>
        {diff.protected.map((path) => (
          <Checkbox
            key={path}
            checked={approved.includes(path)}
            onChange={(on) => setApproved(on ? [...approved, path] : approved.filter((each) => each !== path))}
          >
            Approve the change to protected <code>{path}</code>
          </Checkbox>
        ))}
        <Problem error={action.error}>
          {action.error?.code === "task-moved" && remedy("Nothing was changed.", "Show the latest", lookAgain)}
          {action.error?.code === "conflict" &&
            remedy("Nothing was changed.", "Have its agent resolve them", () =>
              action.run(() => syncTask(review).then(onClose)),
            )}
        </Problem>
        <div class="bar end">
          <span class="soft clip grow">{action.isBusy && progress}</span>
          <button type="submit" class="approve" disabled={action.isBusy || !isApproved}>
            {action.isBusy ? "Accepting…" : `Accept into ${target}`}
          </button>
        </div>
      </Form>
    </Dialog>
  );
}
