import { expect, test } from "bun:test";
import { linkSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { errorText } from "../../src/common/errors.ts";
import { listEdits, stage } from "../../src/guard/edits.ts";
import { assertSound, inspectTree, repairTree } from "../../src/guard/guards.ts";
import { openWorktree } from "../../src/guard/handle.ts";
import { git, makeRepo, writeFiles } from "../support/scratch.ts";
import { addSubmodule, gitIsAtLeast, newerGit, taskTree } from "../support/task-tree.ts";

const IDLE = { held: false, scan: true };
const refusal = (tree) => assertSound(tree, { nested: true }).then(() => "", errorText);

test("a handle that is already open refuses a changed pointer, which is restored in place even during a turn", async () => {
  const { tree } = taskTree();
  const handle = await openWorktree(tree);
  for (const path of [join(tree.path, ".git"), join(tree.adminDir, "commondir"), join(tree.adminDir, "gitdir")]) {
    const { ino } = statSync(path);
    writeFileSync(path, "elsewhere\n");
    expect(await handle.run(["status"]).catch(errorText)).toMatch(new RegExp(`of fix\n  ${path} `));
    expect(await repairTree(tree, { held: true, scan: false })).toHaveLength(1);
    expect(statSync(path).ino).toBe(ino);
    expect(await handle.run(["status", "--porcelain"])).toBe("");
  }
});

test.each([
  ["symbolic link", symlinkSync],
  ["hard link", linkSync],
])("restoring a pointer does not write through a %s", async (_, link) => {
  const { root, tree } = taskTree();
  rmSync(join(tree.path, ".git"));
  link(join(root, "README.md"), join(tree.path, ".git"));
  await repairTree(tree, IDLE);
  expect(readFileSync(join(root, "README.md"), "utf8")).toBe("hello\n");
  expect(await inspectTree(tree)).toEqual([]);
});

test("HEAD is pointed back when only the file changed, and left alone after a real checkout", async () => {
  const { tree } = taskTree();
  writeFiles(tree.path, { work: "committed" });
  git(tree.path, "add", "work");
  git(tree.path, "commit", "-qm", "Work");
  writeFiles(tree.path, { edit: "uncommitted" });
  for (const content of ["ref: refs/heads/main\n", "nonsense"]) {
    writeFileSync(join(tree.adminDir, "HEAD"), content);
    expect(await refusal(tree)).toContain("does not name lazy/fix");
    expect(await repairTree(tree, { held: true, scan: true })).toEqual([]);
    expect(await repairTree(tree, IDLE)).toHaveLength(1);
    expect(git(tree.path, "status", "-sb")).toBe("## lazy/fix\n?? edit");
  }
  git(tree.path, "checkout", "-qb", "other", "main");
  expect(await repairTree(tree, IDLE)).toEqual([]);
  expect(await refusal(tree)).toContain("checkout lazy/fix");

  git(tree.path, "checkout", "-q", "--detach", "lazy/fix");
  git(tree.path, "commit", "-q", "--allow-empty", "-m", "Stranded");
  expect(await repairTree(tree, IDLE)).toEqual([]);
  expect(await refusal(tree)).toMatch(/is detached at \w+, not on lazy\/fix\n {2}not on lazy\/fix: \w+ Stranded/);
});

test("the way out of extensions.worktreeConfig keeps a sparse checkout sparse", async () => {
  const { root, tree } = taskTree({ "a/file": "", "b/file": "" });
  git(root, "sparse-checkout", "set", "a");
  const command = /`(.*)`/.exec(await refusal(tree))[1];
  expect(Bun.spawnSync(["sh", "-c", command], { cwd: root, env: tree.project.env }).exitCode).toBe(0);
  expect(await refusal(tree)).toBe("");
  expect(git(root, "sparse-checkout", "list")).toBe("a");
});

test.each([
  ["a setting", (gitDir, program) => git(gitDir, "config", "core.fsmonitor", program), "sets core.fsmonitor"],
  ["an include", (gitDir) => git(gitDir, "config", "include.path", "x"), "sets include.path"],
  ["a helper URL", (gitDir) => git(gitDir, "config", "remote.origin.url", "ext::x"), "sets remote.origin.url"],
  ["an outside work tree", (gitDir) => git(gitDir, "config", "core.worktree", "/"), "outside the task's worktree"],
  ["a hook", (gitDir, program) => symlinkSync(program, join(gitDir, "hooks/post-checkout")), "is a live hook"],
  ["a commondir", (gitDir) => writeFileSync(join(gitDir, "commondir"), "/x"), "another repository's settings"],
])("a submodule's repository with %s is refused, and works again after repair", async (_, tamper, problem) => {
  const { tree, marker } = taskTree(undefined, (root, dir) => addSubmodule(root, join(dir, "lib"), "vendor/lib"));
  git(tree.path, "-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init");
  tamper(join(tree.adminDir, "modules/vendor/lib"), marker.program);
  expect(await refusal(tree)).toContain(problem);
  expect((await repairTree(tree, IDLE)).join()).toContain(".lazy-quarantine-1");
  expect(await inspectTree(tree)).toEqual([]);
  expect(git(join(tree.path, "vendor/lib"), "status", "--porcelain")).toBe("");
  expect(marker.ran()).toBe(false);
});

test("the user's filters and diff programs do not run, since the task may have rewritten them", async () => {
  const { root, tree, marker } = taskTree({ ".gitattributes": "* filter=tidy diff=tidy\n", "a.txt": "one\n" });
  for (const key of ["filter.tidy.clean", "filter.tidy.smudge", "diff.tidy.textconv", "diff.external"]) {
    git(root, "config", key, marker.program);
  }
  writeFiles(tree.path, { "a.txt": "two\n" });
  const handle = await openWorktree(tree);
  expect(await handle.run(["diff"])).toContain("+two");
  await handle.run(["checkout", "a.txt"]);
  expect(marker.ran()).toBe(false);
  writeFiles(tree.path, { "a.txt": "two\n" });
  git(tree.path, "diff");
  expect(marker.ran()).toBe(true);
});

test("status, diff and staging do not enter a staged repository, as plain `git add` does", async () => {
  const { tree, marker } = taskTree();
  const inner = makeRepo(join(tree.path, "inner"), { ".gitattributes": "* filter=own\n", "a.txt": "one\n" });
  writeFiles(tree.path, { ".gitmodules": '[submodule "inner"]\npath = inner\nignore = none\n' });
  git(tree.path, "add", "-A");
  git(inner, "config", "filter.own.clean", marker.program);
  writeFiles(tree.path, { "inner/a.txt": "two\n", "new.txt": "" });
  const handle = await openWorktree(tree);
  await handle.run(["status"]);
  await handle.run(["diff", "HEAD"]);
  await stage(handle, await listEdits(handle));
  expect(await handle.run(["ls-files"])).toContain("new.txt");
  expect(marker.ran()).toBe(false);
  git(tree.path, "add", "-A");
  expect(marker.ran()).toBe(true);
});

test.skipIf(!gitIsAtLeast(2, 54))("hooks that the user's config defines do not run either", async () => {
  using _ = newerGit();
  const { root, tree, marker } = taskTree();
  git(root, "config", "hook.own.command", marker.program);
  git(root, "config", "hook.own.event", "post-index-change");
  await (await openWorktree(tree)).run(["read-tree", "HEAD"]);
  expect(marker.ran()).toBe(false);
  git(tree.path, "read-tree", "HEAD");
  expect(marker.ran()).toBe(true);
});

test("a relative PATH entry does not find the task's own git", async () => {
  const { tree, marker } = taskTree();
  symlinkSync(marker.program, join(tree.path, "git"));
  const env = { ...tree.project.env, PATH: `.:${process.env.PATH}` };
  await (await openWorktree({ ...tree, project: { ...tree.project, env } })).run(["status"]);
  expect(marker.ran()).toBe(false);
  Bun.spawnSync(["/bin/sh", "-c", "git status"], { cwd: tree.path, env });
  expect(marker.ran()).toBe(true);
});
