import { diffWordsWithSpace, parsePatch, type StructuredPatchHunk } from "diff";
import { highlight, type Piece } from "../parts/highlight.ts";

/** Lines that are longer, or less alike, get no marks on their changed words. */
const MAX_MARKED_LENGTH = 400;
const MIN_LIKENESS = 0.4;

export interface Line {
  kind: "same" | "added" | "removed";
  /** Its number in the file before and after. */
  old?: number;
  new?: number;
  text: string;
  /** It ends the file, without a newline. */
  isUnended?: boolean;
}

/** Unchanged lines that the patch leaves out. Their count is unknown at the end of the file. */
export interface Gap {
  old: number;
  new: number;
  count?: number;
}

export interface FilePatch {
  parts: (Line[] | Gap)[];
  /** What changed besides the text. */
  remarks: string[];
}

const MODES: Record<string, string> = {
  "100644": "a plain file",
  "100755": "executable",
  "120000": "a symbolic link",
  "160000": "a submodule",
};

const CONTEXT_LINES = 3;

function linesOf(hunk: StructuredPatchHunk): Line[] {
  const lines: Line[] = [];
  let [before, after] = [hunk.oldStart, hunk.newStart];
  for (const raw of hunk.lines) {
    const text = raw.slice(1);
    if (raw[0] === "+") lines.push({ kind: "added", new: after++, text });
    else if (raw[0] === "-") lines.push({ kind: "removed", old: before++, text });
    else if (raw[0] === "\\") (lines.at(-1) as Line).isUnended = true;
    else lines.push({ kind: "same", old: before++, new: after++, text });
  }
  return lines;
}

export function readPatch(patch: string, path: string): FilePatch {
  // When a folder takes a file's place, git's answer for that path has the folder's files too.
  const isInside = (name: string = ""): boolean => name.slice(2).startsWith(`${path}/`);
  const own = parsePatch(patch).filter(
    ({ oldFileName, newFileName }) =>
      (!isInside(oldFileName) && !isInside(newFileName)) ||
      oldFileName?.slice(2) === path ||
      newFileName?.slice(2) === path,
  );
  const parts: FilePatch["parts"] = [];
  const next = { old: 1, new: 1 };
  for (const hunk of own.flatMap(({ hunks }) => hunks)) {
    if (hunk.newStart > next.new && hunk.oldLines > 0) parts.push({ ...next, count: hunk.newStart - next.new });
    parts.push(linesOf(hunk));
    Object.assign(next, { old: hunk.oldStart + hunk.oldLines, new: hunk.newStart + hunk.newLines });
  }
  const tail = (parts.at(-1) as Line[] | undefined)?.slice(-CONTEXT_LINES) ?? [];
  if (tail.filter(({ kind, isUnended }) => kind === "same" && !isUnended).length === CONTEXT_LINES) parts.push(next);
  const remarks = own
    .filter(({ newMode, oldMode }) => newMode && (oldMode || newMode !== "100644"))
    .map(({ newMode = "", oldMode }) => `It is ${oldMode ? "now " : ""}${MODES[newMode] ?? `of mode ${newMode}`}.`);
  return { parts, remarks };
}

/** The lines of a gap, from the file as it is after the change. */
export function linesIn(gap: Gap, content: string): Line[] {
  const lines = content.replace(/\n$/, "").split("\n");
  return lines
    .slice(gap.new - 1, gap.count === undefined ? undefined : gap.new - 1 + gap.count)
    .map((text, index) => ({ kind: "same", old: gap.old + index, new: gap.new + index, text }));
}

export type Pair = [before: Line | undefined, after: Line | undefined];

/** Sets each run of removed lines beside the added lines that follow it. */
export function paired(lines: Line[]): Pair[] {
  const pairs: Pair[] = [];
  let unmatched = 0;
  for (const line of lines) {
    if (line.kind === "removed") pairs.push([line, undefined]);
    else if (line.kind === "same") unmatched = pairs.push([line, line]);
    else pairs[unmatched] = [pairs[unmatched++]?.[0], line];
  }
  return pairs;
}

/** Splits pieces where `runs` of the same text change between marked and not. */
function marked(pieces: Piece[], runs: { value: string; added: boolean; removed: boolean }[]): Piece[] {
  const isMarked = runs.flatMap(({ value, added, removed }) => Array<boolean>(value.length).fill(added || removed));
  const split: Piece[] = [];
  let at = 0;
  for (const { text, color } of pieces) {
    for (let start = 0, end = 1; end <= text.length; end++) {
      if (end < text.length && isMarked[at + end] === isMarked[at + start]) continue;
      split.push({ text: text.slice(start, end), color: isMarked[at + start] ? `${color} changed` : color });
      start = end;
    }
    at += text.length;
  }
  return split;
}

/** Syntax colours for each line, with the words marked that differ from the line it replaces. */
export function painted(lines: Line[], language: string): Map<Line, Piece[]> {
  const pieces = new Map<Line, Piece[]>();
  // Line ends are worth showing only where they differ.
  const isAllCrlf = lines.every(({ text, isUnended }) => isUnended || text.endsWith("\r"));
  const shown = ({ text }: Line): string => (isAllCrlf ? text.replace(/\r$/, "") : text);
  for (const other of ["added", "removed"]) {
    const side = lines.filter(({ kind }) => kind !== other);
    const colored = highlight(side.map(shown), language);
    for (const [index, line] of side.entries()) pieces.set(line, colored[index] ?? []);
  }
  for (const [before, after] of paired(lines)) {
    if (!before || !after || before === after) continue;
    const longer = Math.max(before.text.trim().length, after.text.trim().length);
    if (Math.max(before.text.length, after.text.length) > MAX_MARKED_LENGTH) continue;
    const runs = diffWordsWithSpace(shown(before), shown(after));
    const kept = runs.filter(({ added, removed }) => !added && !removed).map(({ value }) => value);
    if (kept.join("").trim().length < longer * MIN_LIKENESS) continue;
    pieces.set(
      before,
      marked(
        pieces.get(before) ?? [],
        runs.filter(({ added }) => !added),
      ),
    );
    pieces.set(
      after,
      marked(
        pieces.get(after) ?? [],
        runs.filter(({ removed }) => !removed),
      ),
    );
  }
  return pieces;
}
