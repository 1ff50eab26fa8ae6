import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { changedFiles } from "../../src/git/diff.ts";
import { Git } from "../../src/git/git.ts";
import { git, makeRepo, scratchDir, sealedEnv, writeFiles } from "../support/scratch.ts";

test("changed files keep their names and counts, whatever the names hold", async () => {
  const name = fc.string({ unit: fc.constantFrom(..."a:\t\n \"'-é日*\\1"), minLength: 1, maxLength: 6 });
  const dir = scratchDir();
  let runs = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.uniqueArray(name, { minLength: 5, maxLength: 5 }),
      async ([added, deleted, before, after, binary]) => {
        const kept = "kept\n".repeat(20);
        const cwd = makeRepo(join(dir, String(runs++)), { [deleted]: "gone\n", [before]: kept });
        for (const path of [deleted, before]) rmSync(join(cwd, path));
        writeFiles(cwd, { [added]: "1\n2\n", [after]: kept, [binary]: "\0" });
        git(cwd, "add", "-A");
        git(cwd, "commit", "-qm", "Change");
        const files = await changedFiles(new Git({ cwd, env: sealedEnv(dir) }), "HEAD^", "HEAD");
        expect(new Set(files)).toEqual(
          new Set([
            { path: added, oldPath: null, status: "added", additions: 2, deletions: 0 },
            { path: deleted, oldPath: null, status: "deleted", additions: 0, deletions: 1 },
            { path: after, oldPath: before, status: "renamed", additions: 0, deletions: 0 },
            { path: binary, oldPath: null, status: "added", additions: null, deletions: null },
          ]),
        );
      },
    ),
    { seed: 3, numRuns: 20 },
  );
}, 60_000);
