import { expect, test } from "bun:test";
import { join } from "node:path";
import { RUN_FLAGS } from "../../src/docker/run-flags.ts";
import { DOCS, referencePages } from "./generate.ts";

const page = (name) => Bun.file(join(DOCS, name)).text();

test("the references are current (`bun run docs` writes them)", async () => {
  for (const [name, text] of Object.entries(await referencePages())) expect(await page(name)).toBe(text);
}, 30_000);

test("the page on images lists every flag of run_args", async () => {
  const text = await page("images.md");
  expect(Object.keys(RUN_FLAGS).filter((flag) => !text.includes(`\`${flag}\``))).toEqual([]);
});
