import { UnfoldVertical } from "lucide-preact";
import { Fragment, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count } from "../../../common/text.ts";
import { useCall } from "../hooks.ts";
import { colored } from "../parts/code.tsx";
import { languageOf, type Piece } from "../parts/highlight.ts";
import { Problem } from "../parts/notices.tsx";
import type { Side } from "../task/feedback.ts";
import { beginComment, CommentBox, commentsOnFile, covers, isEndOf, type Margin } from "./comments.tsx";
import { type FilePatch, type Gap, type Line, linesIn, painted, paired } from "./model.ts";

const LINES_AT_ONCE = 1000;
const CHARACTERS_AT_FIRST = 2000;

interface View {
  margin: Margin;
  isSplit: boolean;
}

function LongLine({ text }: { text: string }): VNode {
  const [shown, setShown] = useState(CHARACTERS_AT_FIRST);
  return (
    <>
      {colored([{ text: text.slice(0, shown), color: "" }])}
      {text.length > shown && (
        <button type="button" class="link" onClick={() => setShown(shown * 10)}>
          Show more of this line's {count(text.length, "character")}
        </button>
      )}
    </>
  );
}

function Code({ line, pieces }: { line: Line; pieces: Piece[] }): VNode {
  return (
    <span class={`code ${line.kind}`}>
      {line.text.length > CHARACTERS_AT_FIRST ? <LongLine text={line.text} /> : colored(pieces)}
      {line.isUnended && <span class="invisible">no newline at end</span>}
    </span>
  );
}

function More({ label, onClick }: { label: string; onClick(): void }): VNode {
  return (
    <button type="button" class="gap" onClick={onClick}>
      <UnfoldVertical /> {label}
    </button>
  );
}

/** Lines that follow each other, with their comments. */
function Run({ lines: all, margin, isSplit }: View & { lines: Line[] }): VNode {
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const lines = useMemo(() => all.slice(0, shown), [all, shown]);
  const pieces = useMemo(() => painted(lines, languageOf(margin.path)), [lines, margin.path]);
  // Made once, so that typing a comment does not draw the code again.
  const code = useMemo(() => {
    const draw = (line: Line): VNode => <Code line={line} pieces={pieces.get(line) ?? []} />;
    return new Map(lines.map((line) => [line, { old: draw(line), new: draw(line) }]));
  }, [lines, pieces]);
  const comments = commentsOnFile(margin);
  const number = (line: Line, side: Side): VNode => (
    <button
      type="button"
      class={`number ${line.kind} ${comments.some((comment) => covers(comment, line)) ? "commented" : ""}`}
      aria-label={`Comment on ${side} line ${line[side]}`}
      aria-hidden={!line[side]}
      tabIndex={line[side] && line.kind !== "same" ? 0 : -1}
      data-number={line[side]}
      onClick={(event) => beginComment(margin, lines, line, event.shiftKey)}
    />
  );
  const half = (line: Line | undefined, side: Side): VNode =>
    line ? (
      <>
        {number(line, side)}
        {code.get(line)?.[side]}
      </>
    ) : (
      <span class="blank" />
    );
  const rows = isSplit ? paired(lines) : lines.map((line) => [line, line]);
  return (
    <>
      {rows.map(([before, after], index) => (
        <Fragment key={index}>
          <div class={isSplit ? "line split" : "line"}>
            {isSplit ? half(before, "old") : before && number(before, "old")}
            {half(after, "new")}
          </div>
          {comments
            .filter((comment) => [before, after].some((line) => line && isEndOf(comment, line)))
            .map((comment) => (
              <CommentBox key={comment.id} draft={margin.draft} comment={comment} />
            ))}
        </Fragment>
      ))}
      {all.length > shown && (
        <More label={`${count(all.length - shown, "more line")}`} onClick={() => setShown(shown + LINES_AT_ONCE)} />
      )}
    </>
  );
}

function Unchanged({ gap, ...view }: View & { gap: Gap }): VNode {
  const { commit, path } = view.margin;
  const hasComment = (): boolean =>
    commentsOnFile(view.margin).some(
      ({ side, last }) => side === "new" && last >= gap.new && last < gap.new + (gap.count ?? last),
    );
  const [isOpen, setOpen] = useState(hasComment);
  const { value, error } = useCall("fileContent", isOpen ? { commit, path, encoding: "utf8" } : null);
  const lines = useMemo(() => value !== undefined && linesIn(gap, value), [gap, value]);
  if (lines) return <Run lines={lines} {...view} />;
  if (error) return <Problem error={error} />;
  return (
    <More label={gap.count ? count(gap.count, "unchanged line") : "Rest of the file"} onClick={() => setOpen(true)} />
  );
}

/** How many of `parts` hold the first `budget` lines. */
function partsWithin(parts: FilePatch["parts"], budget: number): number {
  let left = budget;
  for (const [index, part] of parts.entries()) {
    if (!Array.isArray(part)) continue;
    if (left <= 0) return index;
    left -= part.length;
  }
  return parts.length;
}

export function Lines({ parts, ...view }: View & { parts: FilePatch["parts"] }): VNode {
  const [budget, setBudget] = useState(LINES_AT_ONCE);
  const end = partsWithin(parts, budget);
  return (
    <div class="lines">
      {parts
        .slice(0, end)
        .map((part, index) =>
          Array.isArray(part) ? (
            <Run key={index} lines={part} {...view} />
          ) : (
            <Unchanged key={index} gap={part} {...view} />
          ),
        )}
      {end < parts.length && (
        <More
          label={count(parts.slice(end).filter(Array.isArray).length, "more change")}
          onClick={() => setBudget(budget + LINES_AT_ONCE)}
        />
      )}
    </div>
  );
}
