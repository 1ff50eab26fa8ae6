import { expect, test } from "bun:test";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { containerTest } from "../support/engine.ts";
import { TestProject } from "../support/project.ts";
import { git, makeRepo, writeFiles } from "../support/scratch.ts";

const TIMEOUT = 120_000;
const read = (...path) => readFileSync(join(...path), "utf8");
const filesUnder = (dir, glob) => [...new Bun.Glob(glob).scanSync({ cwd: dir, dot: true, absolute: true })];

test(
  "accept leaves alone a repository that the user keeps in an ignored folder",
  async () => {
    await using p = new TestProject({ files: { ".gitignore": "vendor/\n" } });
    await p.task("over", "ln -s /opt/vendor vendor");
    await p.task("into", "mkdir -p vendor/lib; echo theirs > vendor/lib/a; git add -f vendor");
    makeRepo(join(p.root, "vendor/lib"), { a: "mine\n" });
    const results = [];
    for (const code of ["into", "over"]) results.push((await p.attempt(["accept", code])).stderr);
    expect(results).toEqual([expect.stringContaining("  vendor/lib/a\n"), expect.stringContaining("  vendor/lib/\n")]);
    expect(read(p.root, "vendor/lib/a")).toBe("mine\n");
  },
  TIMEOUT,
);

test(
  "a task's branch is neither moved nor deleted under a checkout of the user's",
  async () => {
    await using p = new TestProject();
    await p.task("t", "echo one > a");
    await p.lazy("close", "t");
    p.git("switch", "-q", "lazy/t");
    expect(await p.refused("reopen", "t")).toContain(`lazy/t is checked out in ${p.root}`);
    p.git("switch", "-q", "main");
    await p.lazy("reopen", "t");
    p.git("worktree", "remove", "-f", "-f", p.worktree("t"));
    p.git("switch", "-q", "lazy/t");
    await p.lazy("accept", "t");
    expect([p.git("show", "main:a"), p.git("show", "HEAD:a"), p.git("status", "--porcelain")]).toEqual([
      "one",
      "one",
      "",
    ]);
  },
  TIMEOUT,
);

test(
  "the edits in a worktree that lost its git directory are neither left out nor deleted",
  async () => {
    await using p = new TestProject();
    await p.task("t", "echo one > a");
    writeFiles(p.worktree("t"), { a: "edited\n" });
    rmSync(join(p.root, ".git/worktrees"), { recursive: true });
    for (const command of ["diff", "accept"]) expect(await p.refused(command, "t")).toContain("is missing");
    await p.lazy("close", "t");
    await p.lazy("reopen", "t");
    const [kept] = filesUnder(p.project.worktreesDir, "t.found-*/a");
    expect(read(kept)).toBe("edited\n");
    expect(await p.lazy("show", "t")).toContain("t.found-");
  },
  TIMEOUT,
);

test(
  "the sessions of every attempt, and a repository that the agent made, are archived",
  async () => {
    await using p = new TestProject();
    await p.task("t", 'echo said > "$HOME/session-$$"');
    await p.lazy("redo", "t");
    await p.lazy("wait", "t");
    await p.lazy("unblock", "t", "-m", "git init -q own; echo work > own/notes; touch made; sleep 600");
    await p.untilFile("t", "made");
    await p.lazy("close", "t");
    await p.lazy("reopen", "t");
    const kept = (glob) => [p.project.stateDir, p.worktree("t")].flatMap((dir) => filesUnder(dir, glob));
    expect([kept("**/session-*").length, kept("**/own/notes").length]).toEqual([2, 1]);
  },
  TIMEOUT,
);

containerTest(
  "commits survive a change of runner and back, a removed worktree, and being made on the target",
  async () => {
    await using p = new TestProject({ runner: "docker" });
    const commit = (name) => `echo ${name} > ${name}; git add ${name}; git commit -qm ${name}`;
    const turn = (script) => p.lazy("unblock", "t", "--wait", "-m", script);
    await p.task("t", `git switch -q main; ${commit("astray")}; git switch -q lazy/t; ${commit("one")}`);
    p.configure({ runner: "host-process" });
    await turn(commit("two"));
    p.configure({ runner: "docker" });
    await p.lazy("unblock", "t", "-m", `${commit("three")}; touch made; sleep 600`);
    await p.untilFile("t", "made");
    await p.lazy("daemon", "stop");
    rmSync(p.worktree("t"), { recursive: true });
    await p.lazy("stop", "t");
    await turn(commit("four"));
    expect([p.git("log", "--format=%s", "lazy/t"), p.git("log", "--format=%s", "--glob=refs/lazy/*")]).toEqual([
      "four\nthree\ntwo\none\nStart",
      "astray\nStart",
    ]);
  },
  TIMEOUT,
);

test(
  "what the user took out of the target's history is not taken for the task's work",
  async () => {
    await using p = new TestProject();
    p.commit({ kept: "kept\n", secret: "oops\n" });
    for (const code of ["t", "synced"]) await p.task(code, `echo ${code} > ${code}`);
    p.git("rm", "-q", "secret");
    p.git("commit", "-q", "--amend", "--no-edit");
    const changed = async (code) => (await p.json("diff", code)).files.map(({ path }) => path);
    const shown = await changed("t");
    const merging = await p.attempt(["accept", "t", "--merge"]);
    await p.lazy("accept", "t");
    expect(p.git("ls-files")).toBe("README.md\nkept\nt");
    expect([shown, merging.stderr]).toEqual([["t"], expect.stringContaining("that main no longer has")]);
    expect([(await p.json("sync", "synced")).result, (await p.json("sync", "synced")).result]).toEqual([
      "merged",
      "current",
    ]);
    expect(await changed("synced")).toEqual(["synced"]);
    p.git("reset", "-q", "--hard", "HEAD^");
    await p.lazy("accept", "synced");
    expect(p.git("ls-files")).toBe("README.md\nkept\nsynced");
  },
  TIMEOUT,
);

test(
  "a checkout that git could update only in part is put back as it was",
  async () => {
    const files = { ".gitattributes": "z filter=broken\n", edited: "old\n", gone: "old\n", mine: "old\n" };
    await using p = new TestProject({ files });
    await p.task("t", "rm gone; mkdir dir; for f in edited dir/new z; do echo new > $f; done");
    writeFiles(p.root, { mine: "mine\n" });
    for (const [key, value] of Object.entries({ clean: "cat", smudge: "false", required: "true" }))
      p.git("config", `filter.broken.${key}`, value);
    const message = await p.refused("accept", "t");
    expect([p.git("status", "--porcelain"), message]).toEqual([
      " M mine",
      expect.stringContaining("filter broken failed"),
    ]);
    p.git("config", "filter.broken.smudge", "cat");
    await p.lazy("accept", "t");
  },
  TIMEOUT,
);

test(
  "a conflict that a person left in the worktree does not land, and reopen says where edits are that it cannot apply",
  async () => {
    await using p = new TestProject();
    await p.task("t", "echo one > a");
    const inTask = (...args) => git(p.worktree("t"), ...args);
    writeFiles(p.worktree("t"), { a: "stashed\n" });
    inTask("stash");
    writeFiles(p.worktree("t"), { a: "two\n" });
    inTask("commit", "-qam", "Two");
    expect(() => inTask("stash", "pop")).toThrow();
    expect(await p.refused("accept", "t")).toContain("1 file still in conflict\n  a\n");
    await p.lazy("close", "t");
    p.git("branch", "-f", "lazy/t", "lazy/t^");
    await p.lazy("reopen", "t");
    const [, saved] = /git cherry-pick -n (\w+)/.exec(await p.lazy("show", "t"));
    expect(p.git("show", `${saved}:a`)).toContain("stashed");
  },
  TIMEOUT,
);
