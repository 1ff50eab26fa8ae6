import type { VNode } from "preact";
import { count } from "../../../common/text.ts";
import type { TaskView } from "../../../operations/views.ts";
import { isFinished } from "../../../store/status.ts";
import { Changes } from "../diff/changes.tsx";
import { compact, dollars } from "../format.ts";
import { useCall, useKeys, usePaced } from "../hooks.ts";
import { Size, StatusBadge, Verdict } from "../parts/badges.tsx";
import { go, link } from "../route.ts";
import { attemptsOf, findTask } from "../tasks.ts";
import { Actions } from "./actions.tsx";
import { Conversation } from "./conversation.tsx";
import { totalsOf, useReview } from "./review.ts";

/** While an agent works, its task changes at every word. The history is fetched again no more often than this. */
const HISTORY_PAUSE_MS = 1000;

function Facts({ task }: { task: TaskView }): VNode {
  const { code, target, agent, model, costUsd, tokens, standing, status } = task;
  const parent = findTask(task.parent);
  const attempts = attemptsOf(task).length;
  return (
    <div class="facts soft">
      <StatusBadge task={task} />
      <span>
        <span class="code-name">{code}</span> →{" "}
        {parent ? (
          <a class="code-name" href={link("task", parent.id)}>
            {parent.code}
          </a>
        ) : (
          <span class="code-name">{target}</span>
        )}
      </span>
      <span>{model ? `${agent} · ${model}` : agent}</span>
      {tokens > 0 && (
        <span>
          {compact(tokens)} tokens{costUsd !== null && ` · ${dollars(costUsd)}`}
        </span>
      )}
      <Verdict status={task.verdict} />
      {standing && standing.behind > 0 && !isFinished(status) && (
        <span class={standing.conflicts ? "tinted amber" : ""}>
          {standing.conflicts ? `Conflicts with ${target}` : `${count(standing.behind, "commit")} behind`}
        </span>
      )}
      {attempts > 1 && <a href={link("compare", task.id)}>Compare {attempts} attempts</a>}
    </div>
  );
}

/** `place` is the rest of the address: `changes`, and then which of them. */
export function TaskPage({ task, place: [tab, scope = ""] }: { task: TaskView; place: string[] }): VNode {
  const isReading = tab === "changes";
  const review = useReview(task, isReading);
  const paced = usePaced(task, HISTORY_PAUSE_MS);
  const detail = useCall("show", { task: task.id }, task.status === "working" ? paced : task);
  // The stored measure stands in while git reads a large diff.
  const size = review.diff ? { files: review.diff.files.length, ...totalsOf(review.diff) } : task.standing;
  useKeys({ c: () => go("task", task.id), d: () => go("task", task.id, "changes") });
  return (
    <main class="task">
      <header class="task-head">
        <div class="title">
          <h1 title={task.goal}>{task.goal}</h1>
          <Facts task={task} />
        </div>
        <Actions review={review} />
        <nav class="tabs">
          <a href={link("task", task.id)} aria-current={!isReading && "page"}>
            Conversation
          </a>
          <a href={link("task", task.id, "changes")} aria-current={isReading && "page"}>
            Changes
            {size && <span class="count">{size.files.toLocaleString("en-US")}</span>}
            {size && size.files > 0 && <Size {...size} />}
          </a>
        </nav>
      </header>
      {isReading ? (
        <Changes review={review} turns={detail.value?.turns ?? []} scope={scope} />
      ) : (
        <Conversation review={review} detail={detail} />
      )}
    </main>
  );
}
