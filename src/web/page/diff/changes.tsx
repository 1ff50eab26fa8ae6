import { RefreshCw } from "lucide-preact";
import type { VNode } from "preact";
import { count } from "../../../common/text.ts";
import type { TurnView } from "../../../operations/views.ts";
import { shortId } from "../format.ts";
import { useCall, useKeys } from "../hooks.ts";
import { Choice, IconButton } from "../parts/controls.tsx";
import { Empty, Problem } from "../parts/notices.tsx";
import { wantsSplit } from "../preferences.ts";
import { go } from "../route.ts";
import type { Review } from "../task/review.ts";
import { Files } from "./files.tsx";

const SINCE_REVIEW = "since-review";

/** `scope` is empty for the whole change, SINCE_REVIEW, or the number of a turn. */
export function Changes({ review, turns, scope }: { review: Review; turns: TurnView[]; scope: string }): VNode {
  const { task, diff: whole, isStale } = review;
  const which = scope === SINCE_REVIEW ? { sinceReview: true } : { turn: Number(scope) };
  const part = useCall("diff", scope && whole ? { task: task.id, stat: true, ...which } : null, whole?.to);
  const diff = scope ? part.value : whole;

  const setSplit = (split: boolean): unknown => (wantsSplit.value = split);
  useKeys({ s: () => setSplit(!wantsSplit.value) });

  const toolbar = (
    <div class="bar wrap">
      <select
        aria-label="Which changes"
        value={scope}
        onChange={(event) => go("task", task.id, "changes", event.currentTarget.value)}
      >
        <option value="">All changes</option>
        <option value={SINCE_REVIEW}>Since my last review</option>
        {turns
          .filter(({ number, commits }) => number !== null && (commits.length > 0 || scope === `${number}`))
          .map(({ number, commits }) => (
            <option key={number} value={`${number}`}>
              Turn {number}: {count(commits.length, "commit")}
            </option>
          ))}
      </select>
      {diff?.from && diff.to && (
        <span class="soft mono">
          {shortId(diff.from)}..{shortId(diff.to)}
        </span>
      )}
      <IconButton icon={RefreshCw} label="Look for newer changes" onClick={review.refresh} />
      <span class="grow" />
      <span class="wide-only">
        <Choice
          options={[
            [false, "Unified"],
            [true, "Split"],
          ]}
          value={wantsSplit.value}
          onChange={setSplit}
        />
      </span>
    </div>
  );
  return (
    <>
      {isStale && (
        <p class="stale bar amber" role="status">
          <span class="grow">The task has changed since this diff was loaded.</span>
          <button type="button" onClick={review.catchUp}>
            Show the latest
          </button>
        </p>
      )}
      {diff?.from && diff.to && diff.files.length > 0 ? (
        <Files
          key={diff.from + diff.to}
          from={diff.from}
          to={diff.to}
          files={diff.files}
          guarded={whole?.protected ?? []}
          draft={review.draft}
          toolbar={toolbar}
        />
      ) : (
        <div class="files">
          {toolbar}
          <Problem error={part.error} />
          {!diff && !part.error && !review.error && <p class="remark">Reading the changes…</p>}
          {diff && (
            <Empty title={scope === SINCE_REVIEW ? "Nothing new since your last review" : "No changes"}>
              {!diff.to && "The task has not started."}
            </Empty>
          )}
        </div>
      )}
    </>
  );
}
