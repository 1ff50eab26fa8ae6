import type { Signal } from "@preact/signals";
import { Pencil, Trash } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Form, IconButton, TextBox } from "../parts/controls.tsx";
import { Markdown } from "../parts/markdown.tsx";
import type { Feedback, LineComment, Side } from "../task/feedback.ts";
import type { Line } from "./model.ts";

/** Where comments on one file's diff go. */
export interface Margin {
  draft: Signal<Feedback>;
  path: string;
  commit: string;
}

const sideOf = ({ kind }: Line): Side => (kind === "removed" ? "old" : "new");
const numberOf = (line: Line): number => line[sideOf(line)] ?? 0;

export const commentsOnFile = ({ draft, path }: Margin): LineComment[] =>
  draft.value.comments.filter((comment) => comment.path === path);

/** A comment stays at its line only while that line says what was quoted. Otherwise the feedback's list has it. */
export function isEndOf(comment: LineComment, line: Line): boolean {
  return covers(comment, line) && comment.last === numberOf(line);
}

export function covers({ side, first, quote }: LineComment, line: Line): boolean {
  return side === sideOf(line) && quote[numberOf(line) - first] === line.text;
}

/** Opens a comment on `line`. With `extend`, stretches the latest comment to it instead, over those of `lines` between. */
export function beginComment({ draft, path, commit }: Margin, lines: Line[], line: Line, extend: boolean): void {
  const side = sideOf(line);
  const latest = draft.value.comments.at(-1);
  const onSide = lines.filter((each) => each[side] !== undefined);
  const stretched =
    extend && latest?.path === path && onSide.some((each) => isEndOf(latest, each)) && latest.side === side
      ? latest
      : undefined;
  const first = Math.min(numberOf(line), stretched?.first ?? Number.POSITIVE_INFINITY);
  const last = Math.max(numberOf(line), stretched?.last ?? 0);
  const quote = onSide
    .filter((each) => (each[side] ?? 0) >= first && (each[side] ?? 0) <= last)
    .map(({ text }) => text);
  const others = draft.value.comments.filter((each) => each !== stretched && each.text.trim());
  const comment = { id: crypto.randomUUID(), path, side, first, last, quote, commit, text: stretched?.text ?? "" };
  draft.value = { ...draft.value, comments: [...others, comment] };
}

export function CommentBox({ draft, comment }: { draft: Signal<Feedback>; comment: LineComment }): VNode {
  const { id, text, first, last, side } = comment;
  const [isEditing, setEditing] = useState(text === "");
  const replaceWith = (...replacement: LineComment[]): void => {
    draft.value = {
      ...draft.value,
      comments: draft.value.comments.flatMap((each) => (each.id === id ? replacement : each)),
    };
  };
  const finish = (): void => (text.trim() ? setEditing(false) : replaceWith());
  const place = `${side === "old" ? "removed " : ""}${last > first ? `lines ${first}–${last}` : `line ${first}`}`;
  if (isEditing) {
    return (
      <Form class="comment card" onSubmit={finish}>
        <TextBox
          takesFocus
          label={`Comment on ${place}`}
          value={text}
          onInput={(typed) => replaceWith({ ...comment, text: typed })}
        />
        <div class="bar end">
          <span class="soft grow wide-only">Shift-click a line's number to cover several.</span>
          <button type="button" class="quiet" onClick={() => replaceWith()}>
            Discard
          </button>
          <button type="submit" class="primary" disabled={!text.trim()}>
            Add to feedback
          </button>
        </div>
      </Form>
    );
  }
  return (
    <div class="comment card">
      <header class="bar soft">
        <b>You</b> on {place} <span class="badge amber">Not sent</span>
        <span class="grow" />
        <IconButton icon={Pencil} label="Edit comment" onClick={() => setEditing(true)} />
        <IconButton icon={Trash} label="Delete comment" onClick={() => replaceWith()} />
      </header>
      <Markdown text={text} />
    </div>
  );
}
