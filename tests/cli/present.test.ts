import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { painter } from "../../src/cli/output.ts";
import { statText } from "../../src/cli/present/diff.ts";
import { LiveTurn } from "../../src/cli/present/live-turn.ts";
import { cell, renderTable } from "../../src/cli/present/table.ts";
import { quote, wrapAdvice } from "../../src/cli/present/text.ts";

const SEEDED = { seed: 20270102, numRuns: 500 };
const plain = painter(false);

const piece = fc.constantFrom(
  "word",
  " ",
  "日本語",
  "🚀",
  "👩‍👩‍👧",
  "e\u0301",
  "\t",
  "\n",
  "\r",
  "\x1b[2J",
  "\x1b]0;x\x07",
  "\x9b",
  "\u202e",
  "\u2028",
  "x".repeat(50),
);
const hostile = fc.array(piece, { maxLength: 30, size: "max" }).map((pieces) => pieces.join(""));
const widths = fc.integer({ min: 10, max: 100 });
const ACTIVE = /[^\P{Cc}\n\t]|[\u2028\u202e]/u;

const COLUMNS = [{ title: "NAME" }, { title: "TEXT", min: 6 }, { title: "SIZE", align: "right", drop: 1 }];

test("a table cuts, then leaves columns out; a pipe gets it whole", () => {
  const rows = [
    ["a", "日本語のテキストです", "1"],
    ["bb", "short", "200"],
  ];
  const at = (width) => renderTable(COLUMNS, rows, { width, header: plain.dim }).split("\n");
  expect(at(undefined)).toEqual([
    "NAME  TEXT                  SIZE",
    "a     日本語のテキストです     1",
    "bb    short                  200",
  ]);
  expect(at(20)).toEqual(["NAME  TEXT      SIZE", "a     日本語…      1", "bb    short      200"]);
  expect(at(13)).toEqual(["NAME  TEXT", "a     日本語…", "bb    short"]);
});

test("a table fits any terminal, and keeps its columns in line", () => {
  const property = fc.property(fc.array(hostile, { minLength: 1 }), widths, (texts, width) => {
    const rows = texts.map((text) => ["ab", painter(true).red(cell(text)), "#"]);
    const lines = Bun.stripANSI(renderTable(COLUMNS, rows, { width })).split("\n");
    expect(lines).toHaveLength(texts.length);
    expect(lines.join("")).not.toMatch(ACTIVE);
    expect(Math.max(...lines.map((line) => Bun.stringWidth(line)))).toBeLessThanOrEqual(width);
    expect(new Set(lines.filter((line) => line.endsWith("#")).map((line) => Bun.stringWidth(line))).size).toBeLessThan(
      2,
    );
  });
  fc.assert(property, SEEDED);
});

test("every line of quoted text is marked, fits, and holds nothing that a terminal acts on", () => {
  const property = fc.property(hostile, fc.option(widths, { nil: undefined }), (text, width) => {
    const quoted = quote(text, { paint: plain, width });
    expect(quoted).not.toMatch(ACTIVE);
    for (const line of quoted.split("\n")) {
      expect(line).toStartWith("│");
      if (width) expect(Bun.stringWidth(line)).toBeLessThanOrEqual(width);
    }
    expect(quoted.replace(/[│\s]/g, "").replace(/[^\w日]/g, "")).toBe(cell(text).replace(/[^\w日]/g, ""));
  });
  fc.assert(property, SEEDED);
});

test("only a terminal gets text cut, and is told", () => {
  const cut = { lines: 2, hint: "See more." };
  expect(quote("1\n2\n3\n4", { paint: plain, width: 40 }, cut)).toBe("│ 1\n│ 2\n… cut; 4 lines in all. See more.");
  expect(quote("1\n2\n3\n4", { paint: plain, width: undefined }, cut)).toBe("│ 1\n│ 2\n│ 3\n│ 4");
});

test("advice wraps around a command, never inside it", () => {
  expect(wrapAdvice("Then run `lazy accept fix` or wait.", 20)).toBe("Then run\n`lazy accept fix` or\nwait.");
});

test("a long path loses its start, and a control character in one is shown", () => {
  const file = (path) => ({ path, oldPath: null, status: "added", additions: 1, deletions: 0 });
  expect(statText([file("src/deeply/nested/name.ts"), file("a\nb")], { paint: plain, width: 26 }).split("\n")).toEqual([
    "A  …nested/name.ts  +1 -0",
    "A  a<U+000A>b       +1 -0",
    "2 files changed, +2 -0",
  ]);
});

test("a live turn names what each tool was called on, and joins output that came in pieces", () => {
  const live = new LiveTurn({ paint: plain, width: 40 });
  const call = (name, input) => ({ type: "tool-call", id: "1", name, input: JSON.stringify(input) });
  const items = [
    call("Bash", { description: "Test", command: "cd app\nbun test" }),
    { type: "tool-result", id: "1", output: "a\nb\nc\nd\ne", isError: false },
    call("Edit", { file_path: "/home/me/.lazy/worktrees/app-0123abcd/fix/src/a.ts", old_string: "x" }),
    call("lazy_wait", { tasks: ["a"], any: true }),
    { type: "output", stream: "stdout", text: "one\ntw\x1b[" },
    { type: "output", stream: "stdout", text: "31mo\nthree" },
  ];
  expect([...items.flatMap((item) => live.lines(item)), ...live.flush()]).toEqual([
    "▸ Bash cd app ↵ bun test",
    ...["  │ a", "  │ b", "  │ c", "  … 2 more lines"],
    "▸ Edit src/a.ts",
    '▸ lazy_wait tasks: ["a"], any: true',
    ...["│ one", "│ two", "│ three"],
  ]);
});
