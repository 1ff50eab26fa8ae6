import type { Signal } from "@preact/signals";
import { ChevronDown, ChevronRight } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ChangedFile } from "../../../git/diff.ts";
import { capitalized } from "../format.ts";
import { useCall } from "../hooks.ts";
import { Size } from "../parts/badges.tsx";
import { revealed } from "../parts/code.tsx";
import { Checkbox, IconButton } from "../parts/controls.tsx";
import { languageOf } from "../parts/highlight.ts";
import { Problem } from "../parts/notices.tsx";
import type { Feedback } from "../task/feedback.ts";
import { Lines } from "./lines.tsx";
import { readPatch } from "./model.ts";

/** A file with more changed lines than this waits to be asked for. */
const LARGE_LINES = 1500;
const LINE_HEIGHT = 20;

const IMAGE_TYPES = new Map(
  Object.entries({
    png: "png",
    jpg: "jpeg",
    jpeg: "jpeg",
    gif: "gif",
    webp: "webp",
    avif: "avif",
    bmp: "bmp",
    ico: "x-icon",
    svg: "svg+xml",
  }),
);

interface Props {
  file: ChangedFile;
  from: string;
  to: string;
  draft: Signal<Feedback>;
  isSplit: boolean;
}

/** A `data:` address has no origin, so an SVG's script cannot reach the session even if it is opened in a tab. */
function Picture({ commit, path, label }: { commit: string; path: string; label: string }): VNode {
  const { value, error } = useCall("fileContent", { commit, path, encoding: "base64" });
  return (
    <figure>
      <figcaption class="soft">{label}</figcaption>
      <Problem error={error} />
      {value && (
        <img
          alt={`${path}, ${label.toLowerCase()}`}
          src={`data:image/${IMAGE_TYPES.get(languageOf(path))};base64,${value}`}
        />
      )}
    </figure>
  );
}

const changedLines = ({ additions, deletions }: ChangedFile): number => (additions ?? 0) + (deletions ?? 0);

/** Holds about the room that the lines will take, so that the page does not jump when they come. */
function Placeholder({ file }: { file: ChangedFile }): VNode {
  const lines = changedLines(file) > LARGE_LINES ? 3 : changedLines(file) + (file.status === "modified" ? 6 : 0);
  return <div style={{ height: `${lines * LINE_HEIGHT}px` }} />;
}

function Body({ file, from, to, draft, isSplit }: Props): VNode {
  const { path, oldPath, status } = file;
  const [evenIfLarge, setEvenIfLarge] = useState(false);
  const isHeldBack = changedLines(file) > LARGE_LINES && !evenIfLarge;
  const { value, error } = useCall("filePatch", isHeldBack ? null : { from, to, path, oldPath, evenIfLarge });
  const patch = useMemo(() => typeof value === "string" && readPatch(value, path), [value, path]);
  const isImage = IMAGE_TYPES.has(languageOf(path));
  if (error) return <Problem error={error} />;
  if (isHeldBack || value === null) {
    return (
      <p class="remark">
        This diff is large.{" "}
        <button type="button" onClick={() => setEvenIfLarge(true)}>
          Load it
        </button>
      </p>
    );
  }
  if (!patch) return <Placeholder file={file} />;
  const nothing =
    file.additions === null ? "Binary file." : status === "renamed" ? "Its content is the same." : "Empty file.";
  const remarks = patch.remarks.length + patch.parts.length > 0 || isImage ? patch.remarks : [nothing];
  return (
    <>
      {remarks.length > 0 && <p class="remark">{remarks.join(" ")}</p>}
      {isImage && (
        <div class="pictures">
          {status !== "added" && <Picture commit={from} path={oldPath ?? path} label="Before" />}
          {status !== "deleted" && <Picture commit={to} path={path} label="After" />}
        </div>
      )}
      <Lines
        parts={patch.parts}
        margin={{ draft, path, commit: to }}
        isSplit={isSplit && status !== "added" && status !== "deleted"}
      />
    </>
  );
}

/** One file of a diff. Its lines are fetched when it comes near the screen. */
export function FileDiff(props: Props & { isProtected: boolean; isViewed: boolean; onViewed(): void }): VNode {
  const { file, isProtected, isViewed, onViewed } = props;
  const { path, oldPath, status, additions, deletions } = file;
  const box = useRef<HTMLElement>(null);
  const [isNear, setNear] = useState(false);
  const [isOpen, setOpen] = useState(!isViewed);
  useEffect(() => setOpen(!isViewed), [isViewed]);
  useEffect(() => {
    const section = box.current as HTMLElement;
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && setNear(true),
      {
        root: section.closest(".scroll"),
        rootMargin: "600px",
      },
    );
    observer.observe(section);
    return () => observer.disconnect();
  }, []);
  return (
    <section ref={box} class="file card" aria-label={path}>
      <header class="bar">
        <IconButton
          icon={isOpen ? ChevronDown : ChevronRight}
          label={isOpen ? "Fold" : "Unfold"}
          onClick={() => setOpen(!isOpen)}
        />
        <h3 class="mono">
          {oldPath && <span class="soft">{revealed(oldPath)} → </span>}
          {revealed(path)}
        </h3>
        {(status === "added" || status === "deleted") && (
          <span class={`badge wide-only ${status === "added" ? "green" : "red"}`}>{capitalized(status)}</span>
        )}
        {isProtected && <span class="badge amber">Protected</span>}
        <span class="grow" />
        {additions !== null && <Size additions={additions} deletions={deletions ?? 0} />}
        <Checkbox checked={isViewed} onChange={onViewed}>
          Viewed
        </Checkbox>
      </header>
      {isOpen && (isNear ? <Body {...props} /> : <Placeholder file={file} />)}
    </section>
  );
}
