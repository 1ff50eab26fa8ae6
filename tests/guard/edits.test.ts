import { expect, test } from "bun:test";
import { snapshotEdits } from "../../src/guard/edits.ts";
import { openWorktree } from "../../src/guard/handle.ts";
import { git } from "../support/scratch.ts";
import { taskTree } from "../support/task-tree.ts";

test.each([
  "rm file; mkdir file; : > file/inner",
  "git rm -q file; mkdir file; : > file/inner",
  "rm -r dir; : > dir",
  "mv dir other; ln -s other dir",
  "git rm -q --cached file; echo file > .gitignore",
  "git rm -q --cached file; echo more >> file",
  ": > new; git add new; rm new; chmod +x file",
  ": > new; git add -N new",
])("after `%s`, a snapshot holds what `git add --all` would", async (script) => {
  const { tree } = taskTree({ file: "text", "dir/inner": "text" });
  Bun.spawnSync(["sh", "-c", script], { cwd: tree.path, env: tree.project.env });
  const snapshot = await snapshotEdits(await openWorktree(tree), tree.adminDir);
  git(tree.path, "add", "--all");
  expect(snapshot).toBe(git(tree.path, "write-tree"));
});
