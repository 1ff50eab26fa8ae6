import { count } from "../../common/text.ts";
import type { ChangedFile } from "../../git/diff.ts";
import type { Paint } from "../output.ts";
import { renderTable } from "./table.ts";
import { changeSize, type Screen } from "./text.ts";

const marked = (character: string): string =>
  `<U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`;

/** A reviewer must see a control character in a name, so it is shown rather than dropped. */
export const pathText = (path: string): string => path.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, marked);

/** A path is cut at its start, since its end says most. */
function fitPath(path: string, room: number): string {
  return Bun.stringWidth(path) <= room ? path : `…${Bun.sliceAnsi(path, 2 - room)}`;
}

/** A line for each file, up to `limit`, and their sum. */
export function statText(files: ChangedFile[], { paint, width }: Screen, limit: number = files.length): string {
  const shown = files.slice(0, limit);
  const sizes = shown.map(({ additions, deletions }) =>
    additions === null ? "binary" : changeSize(additions, deletions ?? 0, paint),
  );
  const room =
    (width ?? Number.POSITIVE_INFINITY) - 5 - sizes.reduce((most, size) => Math.max(most, Bun.stringWidth(size)), 0);
  const rows = shown.map(({ path, oldPath, status }, index) => [
    paint.dim(status.charAt(0).toUpperCase()),
    fitPath(pathText(oldPath ? `${oldPath} → ${path}` : path), Math.max(8, room)),
    sizes[index] ?? "",
  ]);
  const total = (field: "additions" | "deletions"): number => files.reduce((sum, file) => sum + (file[field] ?? 0), 0);
  return [
    renderTable([{ title: "" }, { title: "" }, { title: "" }], rows, { width }),
    ...(files.length > limit ? [paint.dim(`… and ${files.length - limit} more`)] : []),
    `${count(files.length, "file")} changed, ${changeSize(total("additions"), total("deletions"), paint)}`,
  ].join("\n");
}

/** For a terminal or a pager. Control characters are shown, as in `pathText`. */
export function colourPatch(patch: string, paint: Paint): string {
  const visible = patch.replace(/[^\P{Cc}\n\t\r]|\r(?!\n)|[\u2028-\u202e\u2066-\u2069]/gu, marked);
  return visible.replace(/^(diff --git|@@|\+|-).*/gm, (line, start: string) =>
    (start === "+" ? paint.green : start === "-" ? paint.red : start === "@@" ? paint.cyan : paint.bold)(line),
  );
}
