import type { Signal } from "@preact/signals";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ErrorData } from "../../../common/errors.ts";
import type { Diff } from "../../../operations/diff.ts";
import type { TaskView } from "../../../operations/views.ts";
import { draftOf } from "../drafts.ts";
import { useCall } from "../hooks.ts";
import { type Feedback, NO_FEEDBACK } from "./feedback.ts";

/** A person's review of one task. */
export interface Review {
  task: TaskView;
  draft: Signal<Feedback>;
  /** The whole change, as the person has it before them. Its `to` is the commit that accept and feedback name. */
  diff?: Diff;
  error?: ErrorData;
  /** The task has moved on from `diff`. */
  isStale: boolean;
  /** Asks the daemon where the task is now. */
  refresh(): void;
  /** Lets go of `diff`, for the latest. */
  catchUp(): void;
}

/** Once the changes have been on screen they stay as they are, so that nothing unseen slips into an accept. */
export function useReview(task: TaskView, isReading: boolean): Review {
  const [asked, setAsked] = useState(0);
  const [held, setHeld] = useState<Diff>();
  // Each question snapshots the worktree, so a working agent's every word is no reason to ask.
  const version = JSON.stringify([asked, isReading, task.standing, task.status === "working" || task.updatedAt]);
  const { value: latest, error, version: answered } = useCall("diff", { task: task.id, stat: true }, version);
  const isHolding = Boolean(held?.files.length);
  useLayoutEffect(() => {
    if (isReading && !isHolding && answered === version) setHeld(latest);
  }, [isReading, isHolding, answered, version, latest]);
  const refresh = (): void => setAsked((times) => times + 1);
  const diff = isHolding && held?.to !== latest?.to && task.status !== "complete" ? held : latest;
  return {
    task,
    draft: draftOf(task.id, NO_FEEDBACK),
    diff,
    error,
    isStale: latest !== undefined && diff !== latest,
    refresh,
    catchUp: () => setHeld(undefined),
  };
}

export function totalsOf({ files }: Pick<Diff, "files">): { additions: number; deletions: number } {
  const sum = (field: "additions" | "deletions"): number =>
    files.reduce((total, file) => total + (file[field] ?? 0), 0);
  return { additions: sum("additions"), deletions: sum("deletions") };
}
