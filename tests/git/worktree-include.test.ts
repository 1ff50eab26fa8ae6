import { expect, test } from "bun:test";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { copyIncluded } from "../../src/git/worktree-include.ts";
import { openWorktree } from "../../src/guard/handle.ts";
import { writeFiles } from "../support/scratch.ts";
import { taskTree } from "../support/task-tree.ts";

test("copies what a .worktreeinclude with a byte-order mark and CRLF matches, and nothing else", async () => {
  const { root, dir, tree } = taskTree({ ".gitignore": ".env*\ncerts/\nbuild/\n" });
  writeFiles(dir, { "shared.env": "SHARED=1" });
  symlinkSync(join(dir, "shared.env"), join(root, ".env.shared"));
  writeFiles(root, {
    ".worktreeinclude": "\ufeff.env*\r\n!.env.production\r\ncerts/\r\nnotes.txt\r\n",
    "notes.txt": "not ignored",
    ".env": "A=1",
    ".env.production": "no",
    "certs/clé.pem": "key",
    "build/out": "no",
  });
  expect(await copyIncluded(tree.project, await openWorktree(tree))).toEqual({
    copied: [".env", ".env.shared", "certs/clé.pem"],
    skipped: ["notes.txt"],
  });
  expect(readFileSync(join(tree.path, "certs/clé.pem"), "utf8")).toBe("key");
  expect(lstatSync(join(tree.path, ".env.shared")).isFile()).toBe(true);
  expect(existsSync(join(tree.path, "build"))).toBe(false);
});

test("never writes through a link, or over a file, that the task's branch holds", async () => {
  const { root, dir, tree } = taskTree({ ".gitignore": "*.env\n" });
  writeFiles(root, { ".worktreeinclude": "*.env\n", "conf/a.env": "secret", "b.env": "secret" });
  mkdirSync(join(dir, "outside"));
  symlinkSync(join(dir, "outside"), join(tree.path, "conf"));
  writeFiles(tree.path, { "b.env": "the task's" });
  expect(await copyIncluded(tree.project, await openWorktree(tree))).toEqual({ copied: [], skipped: [] });
  expect(readdirSync(join(dir, "outside"))).toEqual([]);
  expect(readFileSync(join(tree.path, "b.env"), "utf8")).toBe("the task's");
});
