import { MessageCircleQuestionMark, ShieldAlert } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { count } from "../../../common/text.ts";
import type { TaskDetail } from "../../../operations/show.ts";
import type { TaskView } from "../../../operations/views.ts";
import { isActive, isFinished } from "../../../store/status.ts";
import { capitalized } from "../format.ts";
import type { Answer } from "../hooks.ts";
import { Ago, StatusIcon } from "../parts/badges.tsx";
import { Fold } from "../parts/controls.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Problem, Sentence } from "../parts/notices.tsx";
import { link } from "../route.ts";
import { findTask } from "../tasks.ts";
import { Composer } from "./composer.tsx";
import { Entry, Transcript } from "./entries.tsx";
import type { Review } from "./review.ts";

const ENTRIES_AT_FIRST = 60;
const NEAR_END_PX = 80;

/** What the task is doing, or why it is not. */
function Now({ task }: { task: TaskView }): VNode | null {
  const { status, reason, progress, lastOutputAt } = task;
  if (status === "interrupted") {
    const [message = "", ...details] = capitalized(reason ?? "the turn was interrupted").split("\n");
    return (
      <Problem
        error={{ kind: "failed", message, details, hint: "Its work is kept. Resume it, or give it feedback." }}
      />
    );
  }
  if (!isActive(status)) return null;
  return (
    <p class="bar soft now">
      <StatusIcon task={task} />
      <span class="grow">
        <Sentence text={capitalized(reason ?? progress ?? status)} />
      </span>
      {status === "working" && lastOutputAt && (
        <span class="nowrap">
          last output <Ago at={lastOutputAt} />
        </span>
      )}
    </p>
  );
}

function Related({ detail: { children, conversations, refusedHosts } }: { detail: TaskDetail }): VNode {
  return (
    <>
      {conversations.map(({ id, agent }) => (
        <Fold key={id} class="card padded" summary={`Transcript of the session with ${agent}`}>
          <Transcript conversation={id} />
        </Fold>
      ))}
      {children.length > 0 && (
        <section class="card padded stack">
          <h3>Subtasks</h3>
          {children.map((child) => (
            <a key={child.id} class="bar plain" href={link("task", child.id)}>
              <StatusIcon task={findTask(child.id) ?? child} />
              <span class="clip grow">{child.goal}</span>
              <span class="code-name soft">{child.code}</span>
            </a>
          ))}
        </section>
      )}
      {refusedHosts.length > 0 && (
        <div class="callout amber">
          <ShieldAlert />
          <p class="grow">The network allowlist refused {refusedHosts.map(({ host }) => host).join(", ")}.</p>
        </div>
      )}
    </>
  );
}

export function Conversation({ review, detail }: { review: Review; detail: Answer<TaskDetail> }): VNode {
  const { task } = review;
  const turns = detail.value?.turns ?? [];
  // Messages count as pending until their turn is known to have read them, which may be at its end.
  const running = turns.findLast(({ outcome }) => outcome === "running")?.id ?? 0;
  const [shown, setShown] = useState(ENTRIES_AT_FIRST);
  const box = useRef<HTMLDivElement>(null);
  // Keeps up with new text for as long as the person stays at the end. A click, such as on a fold, is not new text.
  useLayoutEffect(() => {
    const scroller = box.current as HTMLDivElement;
    let [isFollowing, lastTop] = [true, 0];
    scroller.onpointerdown = ({ target }) => (isFollowing = (target as Element).closest(".composer") !== null);
    scroller.onscroll = () => {
      const { scrollTop, scrollHeight, clientHeight } = scroller;
      // More text may have come since the last step, so only a move upwards is the person's own.
      isFollowing = scrollHeight - scrollTop - clientHeight < NEAR_END_PX || (isFollowing && scrollTop >= lastTop);
      lastTop = scrollTop;
    };
    const observer = new ResizeObserver(() => isFollowing && scroller.scrollTo(0, scroller.scrollHeight));
    observer.observe(scroller.firstElementChild as Element);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={box} class="scroll">
      <div class="conversation">
        <Problem error={detail.error} />
        {turns.length > shown && (
          <button type="button" onClick={() => setShown(turns.length)}>
            Show {count(turns.length - shown, "earlier entry", "earlier entries")}
          </button>
        )}
        {turns.slice(-shown).map((turn) => (
          <Entry
            key={turn.id}
            task={task.id}
            turn={turn.pending && turn.id < running ? { ...turn, pending: false } : turn}
          />
        ))}
        {detail.value && <Related detail={detail.value} />}
        <Now task={task} />
        {task.questions.map((question) => (
          <div key={question} class="callout violet">
            <MessageCircleQuestionMark />
            <Markdown text={question} />
          </div>
        ))}
        {detail.value && !isFinished(task.status) && <Composer review={review} />}
      </div>
    </div>
  );
}
