import { printable } from "../../common/text.ts";

const GAP = "  ";

export interface Column {
  title: string;
  align?: "right";
  /** In a narrow terminal its cells are cut, down to this width. Without it they are never cut. */
  min?: number;
  /** In a terminal too narrow for all, columns that have this are left out, the lowest number first. */
  drop?: number;
}

export interface Row {
  /** They may hold colours. Text from a user or an agent must have been through `cell`. */
  cells: string[];
  /** Lines under the row. They are printed as they are, so `wrap` or `clip` them. */
  below?: string[];
}

export interface TableOptions {
  /** The terminal's width: `cli.width`. Without it, as for a pipe, nothing is cut or left out. */
  width?: number;
  /** Paints the line of titles. Without it there is none. */
  header?: (text: string) => string;
}

/** Anybody's text, as one safe line. */
export const cell = (text: string): string =>
  /^[ -~]*$/.test(text) ? text : printable(text.replace(/[\t\r\n\u2028\u2029]+/g, " "));

/** Cuts a line to a number of terminal columns, and marks the cut. */
export function clip(line: string, width: number | undefined): string {
  if (width === undefined || Bun.stringWidth(line) <= width) return line;
  // Bun keeps a wide character that straddles the end.
  const cut = Bun.sliceAnsi(line, 0, width, "…");
  return Bun.stringWidth(cut) <= width ? cut : Bun.sliceAnsi(line, 0, width - 1, "…");
}

interface Sized extends Column {
  index: number;
  width: number;
}

const totalOf = (widths: number[]): number => widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length);

function fit(columns: Sized[], width: number): Sized[] {
  const least = (column: Sized): number => Math.min(column.width, column.min ?? column.width);
  const spare = columns.filter(({ drop }) => drop !== undefined).sort((a, b) => (a.drop ?? 0) - (b.drop ?? 0));
  let kept = columns;
  for (const next of spare) if (totalOf(kept.map(least)) > width) kept = kept.filter((column) => column !== next);
  for (const column of kept) if (column.min !== undefined) column.width = Math.min(column.width, width);
  for (let excess = totalOf(kept.map((column) => column.width)) - width; excess > 0; excess--) {
    const [widest] = kept.filter((column) => column.width > least(column)).sort((a, b) => b.width - a.width);
    if (widest) widest.width--;
  }
  return kept;
}

/** Lays rows out in columns. A column with nothing in it is left out. */
export function renderTable(columns: Column[], rows: (Row | string[])[], { width, header }: TableOptions): string {
  const body = rows.map((row): Row => (Array.isArray(row) ? { cells: row } : row));
  const filled = columns.flatMap((column, index): Sized[] => {
    const widest = body.reduce((most, { cells }) => Math.max(most, Bun.stringWidth(cells[index] ?? "")), 0);
    return widest === 0
      ? []
      : [{ ...column, index, width: Math.max(widest, header ? Bun.stringWidth(column.title) : 0) }];
  });
  const shown = width === undefined ? filled : fit(filled, width);
  const line = (cells: string[]): string => {
    let text = "";
    let owed = 0;
    for (const column of shown) {
      const own = clip(cells[column.index] ?? "", width && column.width);
      const spare = Math.max(0, column.width - Bun.stringWidth(own));
      // Spaces are written only once something follows them.
      if (column.align) owed += spare;
      if (own) [text, owed] = [text + " ".repeat(owed) + own, 0];
      owed += (column.align ? 0 : spare) + GAP.length;
    }
    return clip(text, width);
  };
  const titles = header && body.length > 0 ? [header(line(columns.map(({ title }) => title)))] : [];
  return [...titles, ...body.flatMap(({ cells, below = [] }) => [line(cells), ...below])].join("\n");
}
