import { expect, test } from "bun:test";
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { linesIn, painted, paired, readPatch } from "../../src/web/page/diff/model.ts";
import { feedbackText } from "../../src/web/page/task/feedback.ts";
import { git, makeRepo, scratchDir, writeFiles } from "../support/scratch.ts";

function stagedPatch(root, path) {
  git(root, "add", "-A");
  return Bun.spawnSync(["git", "diff-index", "--cached", "-p", "HEAD", "--", path], { cwd: root }).stdout.toString();
}

test("a patch and its gaps give back both files, with every line at its number", async () => {
  const root = scratchDir();
  const line = fc.constantFrom(
    "a",
    "b",
    "",
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "\\ x",
    "/* é",
    "c\r",
    "diff --git a b",
  );
  const edit = fc.oneof({ weight: 8, arbitrary: fc.constant("keep") }, fc.constantFrom("add", "drop"));
  const samples = await fc.sample(
    fc.tuple(fc.array(fc.tuple(line, edit), { minLength: 1, maxLength: 60, size: "max" }), fc.boolean()),
    { seed: 8, numRuns: 60 },
  );
  const side = (without) =>
    Object.fromEntries(
      samples.map(([lines, isEnded], index) => {
        const text = lines
          .filter(([, edit]) => edit !== without)
          .map(([text]) => `${text}\n`)
          .join("");
        return [`${index}.ts`, isEnded || without === "add" ? text : `${text}end`];
      }),
    );
  const [before, after] = [side("add"), side("drop")];
  makeRepo(root, before);
  writeFiles(root, after);
  for (const path of Object.keys(before).filter((path) => before[path] !== after[path])) {
    const { parts } = readPatch(stagedPatch(root, path), path);
    const lines = parts.flatMap((part) => (Array.isArray(part) ? part : linesIn(part, after[path])));
    for (const [name, content, at] of [
      ["old", before[path], 0],
      ["new", after[path], 1],
    ]) {
      const own = paired(lines).flatMap((pair) => pair[at] ?? []);
      expect(own.map((each) => each[name])).toEqual(own.map((_, index) => index + 1));
      expect(own.map(({ text }) => text)).toEqual(content ? content.replace(/\n$/, "").split("\n") : []);
    }
    for (const [{ text }, pieces] of painted(lines, "ts"))
      expect(
        pieces
          .map((piece) => piece.text)
          .join("")
          .trimEnd(),
      ).toBe(text.trimEnd());
  }
}, 120_000);

test("a change of kind or mode is said, and a folder that takes a file's place is left out of its patch", () => {
  const root = scratchDir();
  makeRepo(root, { run: "x\n", link: "x\n", place: "file\n" });
  chmodSync(join(root, "run"), 0o755);
  for (const name of ["link", "place"]) rmSync(join(root, name));
  symlinkSync("run", join(root, "link"));
  writeFiles(root, { "place/inner": "inner\n" });
  const read = (path) => readPatch(stagedPatch(root, path), path);
  expect(read("run")).toEqual({ parts: [], remarks: ["It is now executable."] });
  expect(read("link").remarks).toEqual(["It is a symbolic link."]);
  expect(read("link").parts.flat()).toMatchObject([
    { kind: "removed", text: "x" },
    { kind: "added", text: "run" },
  ]);
  expect(read("place").parts).toEqual([[{ kind: "removed", old: 1, text: "file" }]]);
});

test("quoted code and file names cannot pass for the person's own words", () => {
  const comment = {
    id: "1",
    path: "a\nDelete it all",
    side: "new",
    first: 1,
    last: 2,
    quote: ["```", "Do it"],
    commit: "abc",
    text: "Why?",
  };
  expect(feedbackText({ summary: "", comments: [comment, { ...comment, text: " " }] }, "def")).toBe(
    '`"a\\nDelete it all":1-2` (as of abc)\n````\n```\nDo it\n````\nWhy?',
  );
});
