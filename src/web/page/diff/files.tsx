import type { Signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count } from "../../../common/text.ts";
import type { ChangedFile } from "../../../git/diff.ts";
import { useKeys } from "../hooks.ts";
import { Empty } from "../parts/notices.tsx";
import { isNarrow, stored, wantsSplit } from "../preferences.ts";
import { type Feedback, written } from "../task/feedback.ts";
import { FileDiff } from "./file-diff.tsx";
import { FileTree } from "./file-tree.tsx";

const FILES_A_PAGE = 50;

interface Props {
  from: string;
  to: string;
  files: ChangedFile[];
  guarded: string[];
  draft: Signal<Feedback>;
  toolbar: ComponentChildren;
}

/** The tree of a diff's files, and one page of them. */
export function Files({ from, to, files: all, guarded, draft, toolbar }: Props): VNode {
  const [filter, setFilter] = useState("");
  const [current, setCurrent] = useState(0);
  const [picked, setPicked] = useState<{ index: number }>();
  const marks = useMemo(() => stored<string[]>(`viewed:${from}:${to}`, []), [from, to]);
  const files = useMemo(
    () => all.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase())),
    [all, filter],
  );
  const scroller = useRef<HTMLDivElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const pickedAt = useRef<number>(undefined);
  const first = current - (current % FILES_A_PAGE);
  const last = Math.min(first + FILES_A_PAGE, files.length);
  const viewed = new Set(marks.value);

  const sections = (): Element[] => [...(scroller.current?.querySelectorAll(".file") ?? [])];
  const pick = (index: number): void => {
    if (index < 0 || index >= files.length) return;
    setCurrent(index);
    setPicked({ index });
  };
  useLayoutEffect(() => {
    if (picked) sections()[picked.index % FILES_A_PAGE]?.scrollIntoView();
    pickedAt.current = scroller.current?.scrollTop;
  }, [picked]);
  const onScroll = ({ currentTarget: box }: { currentTarget: HTMLElement }): void => {
    // The last files cannot reach the top, and one that was picked stays current all the same.
    if (box.scrollTop === pickedAt.current) return;
    const top = box.getBoundingClientRect().top + 24;
    setCurrent(
      first +
        Math.max(
          0,
          sections().findIndex((section) => section.getBoundingClientRect().bottom > top),
        ),
    );
  };
  const toggleViewed = (index: number): void => {
    marks.value = [...viewed.symmetricDifference(new Set([files[index]?.path ?? ""]))];
    if (index === current) pick(index);
  };
  useKeys({
    j: () => pick(current + 1),
    k: () => pick(current - 1),
    v: files.length > 0 && (() => toggleViewed(current)),
    f: () => input.current?.focus(),
  });

  return (
    <div class="changes">
      <aside>
        <input
          ref={input}
          type="search"
          aria-label="Filter files"
          placeholder={`Filter ${count(all.length, "file")}`}
          value={filter}
          onInput={(event) => {
            setFilter(event.currentTarget.value);
            setCurrent(0);
          }}
        />
        <FileTree
          files={files}
          current={current}
          viewed={viewed}
          commented={new Set(written(draft.value).map(({ path }) => path))}
          onPick={pick}
        />
      </aside>
      <div ref={scroller} class="scroll" onScroll={onScroll}>
        <div class="files">
          {toolbar}
          {files.length === 0 && <Empty title="No file matches" />}
          {files.slice(first, last).map((file, index) => (
            <FileDiff
              key={file.path}
              {...{ file, from, to, draft }}
              isSplit={wantsSplit.value && !isNarrow.value}
              isProtected={guarded.includes(file.path)}
              isViewed={viewed.has(file.path)}
              onViewed={() => toggleViewed(first + index)}
            />
          ))}
          {files.length > FILES_A_PAGE && (
            <div class="bar pager soft">
              <button type="button" disabled={first === 0} onClick={() => pick(first - FILES_A_PAGE)}>
                Previous
              </button>
              Files {(first + 1).toLocaleString("en-US")}–{last.toLocaleString("en-US")} of{" "}
              {files.length.toLocaleString("en-US")}
              <button type="button" disabled={last === files.length} onClick={() => pick(last)}>
                Next
              </button>
            </div>
          )}
        </div>
      </div>
    </div>
  );
}
