import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { formatConfigFile, parseConfigFile } from "../../src/git/config-file.ts";
import { scratchDir } from "../support/scratch.ts";

const file = join(scratchDir(), "config");

function readByGit(text) {
  writeFileSync(file, text);
  const result = Bun.spawnSync(["git", "config", "--file", file, "--list", "-z"], { env: { PATH: process.env.PATH } });
  if (result.exitCode !== 0) return undefined;
  const entries = result.stdout.toString().split("\0").slice(0, -1);
  return entries.map((entry) => /^([^\n]*)(?:\n(.*))?$/s.exec(entry)).map(([, key, value]) => [key, value ?? "true"]);
}

test("reads any text as git does", () => {
  const pieces = [
    "[core]",
    '[Remote "a.B"]',
    '[x "q\\"\\z"]',
    "[a.B]",
    "\n",
    "\n",
    "\r\n",
    "\nkey = ",
    "\nKey=",
    "\nflag",
  ];
  const piece = fc.constantFrom(...pieces, " ", '"', '"a b"', "\\\n", "\\n", "\\", "#", ";", "é", "word", "=", "[");
  const text = fc.tuple(fc.constantFrom("", "\ufeff"), fc.array(piece, { maxLength: 10 }));
  fc.assert(
    fc.property(text, ([mark, parts]) => {
      const config = `${mark}[first]\nk=${parts.join("")}`;
      expect(parseConfigFile(Buffer.from(config))).toEqual(readByGit(config));
    }),
    { seed: 4, numRuns: Number(process.env.RUNS ?? 200) },
  );
});

test("git reads back exactly what was formatted", () => {
  const text = fc.string({ unit: fc.constantFrom(...'a B"\\#;.=é]'), minLength: 1 });
  const entry = fc.tuple(text, text, text).map(([name, a, b]) => [`remote.${name}.url`, `${a}\n${b}`]);
  fc.assert(
    fc.property(fc.array(entry), (entries) => {
      expect(readByGit(formatConfigFile(entries))).toEqual(entries);
    }),
    { seed: 4, numRuns: 40 },
  );
});
