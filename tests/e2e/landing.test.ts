import { expect, test } from "bun:test";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { TestProject } from "../support/project.ts";
import { onEachRunner } from "../support/runners.ts";
import { git, writeFiles } from "../support/scratch.ts";

const files = { "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n", ".gitignore": "*.local\n" };
const read = (dir, path) => readFileSync(join(dir, path), "utf8");

test("accept leaves the user's edits, index and stashes as they were", async () => {
  await using p = new TestProject({ files });
  await p.task("t", "echo new > a.txt; echo Summary of the work", "--goal", "Renew a");
  writeFiles(p.root, { "b.txt": "stashed\n" });
  p.git("stash");
  writeFiles(p.root, { "b.txt": "staged\n", "c.txt": "unstaged\n", "d.txt": "untracked\n" });
  p.git("add", "b.txt");
  utimesSync(join(p.root, "a.txt"), 1, 1);
  const state = () => [
    p.git("status", "--porcelain"),
    p.git("stash", "list"),
    p.git("diff"),
    p.git("diff", "--cached"),
  ];
  const before = state();
  await p.lazy("accept", "t");
  expect(state()).toEqual(before);
  expect(read(p.root, "a.txt")).toBe("new\n");
  expect(p.git("log", "-1", "--format=%B")).toBe("Renew a\n\nSummary of the work");
  expect(await p.lazy("accept", "t")).toBe("t was already accepted.\n");
  expect(await p.lazy("diff", "t")).toContain("+new");
  await p.task("t", "echo again > a.txt");
  expect(await p.json("list", "--all")).toMatchObject([{ status: "complete" }, { code: "t", status: "blocked" }]);
});

test("accept refuses to overwrite local content, ignored files too", async () => {
  await using p = new TestProject({ files });
  await p.task("t", "for f in a.txt new.txt x.local; do echo theirs > $f; done; git add -f x.local");
  const mine = { "a.txt": "mine\n", "new.txt": "mine\n", "x.local": "mine\n" };
  writeFiles(p.root, mine);
  const message = await p.refused("accept", "t");
  for (const name of Object.keys(mine)) {
    expect(message).toContain(`  ${name}\n`);
    expect(read(p.root, name)).toBe("mine\n");
  }
  expect(p.git("rev-list", "--count", "main")).toBe("1");
  expect((await p.json("show", "t")).status).toBe("blocked");
});

test("a commit that arrives during accept survives", async () => {
  await using p = new TestProject({ files });
  const race = `[ -e ${p.dir}/raced ] || { touch ${p.dir}/raced; cd ${p.root}; echo raced > b.txt; git commit -qam Raced; }`;
  p.configure({ config: `[checks]\npre_accept = '${race}'` });
  await p.task("t", "echo new > a.txt");
  await p.lazy("accept", "t", "-m", "Landed");
  expect(p.git("log", "--format=%s")).toBe("Landed\nRaced\nStart");
  expect([read(p.root, "a.txt"), read(p.root, "b.txt"), p.git("status", "--porcelain")]).toEqual([
    "new\n",
    "raced\n",
    "",
  ]);
});

test("the target may be checked out elsewhere or nowhere, but not mid-rebase", async () => {
  await using p = new TestProject({ files });
  const other = join(p.dir, "other");
  p.git("worktree", "add", "-q", "-b", "elsewhere", other);
  p.git("branch", "nowhere");
  await p.task("e", "echo e > a.txt", "--parent", "elsewhere");
  await p.task("n", "echo n > a.txt; git commit -qam One; echo m > b.txt", "--parent", "nowhere");
  await p.task("r", "echo r > c.txt");
  await p.lazy("accept", "e");
  await p.lazy("accept", "n", "--merge");
  expect([read(other, "a.txt"), git(other, "status", "--porcelain")]).toEqual(["e\n", ""]);
  expect(p.git("log", "--format=%s", "nowhere")).toContain("One");
  expect(read(p.root, "a.txt")).toBe("a\n");
  p.commit({ "a.txt": "main\n" });
  expect(() => p.git("rebase", "elsewhere")).toThrow();
  expect(await p.refused("accept", "r")).toContain("main is in the middle of a rebase");
  p.git("rebase", "--abort");
  await p.lazy("accept", "r");
  expect(read(p.root, "c.txt")).toBe("r\n");
});

test("a failing git is an error, never an empty diff", async () => {
  await using p = new TestProject({ files });
  await p.task("t", "echo new > a.txt");
  const blob = p.git("rev-parse", "lazy/t^{tree}");
  await Bun.file(join(p.root, ".git/objects", blob.slice(0, 2), blob.slice(2))).delete();
  expect(await p.refused("diff", "t")).toContain("error: git ");
  expect(await p.refused("accept", "t")).toContain("error: ");
  expect((await p.json("show", "t")).status).toBe("blocked");
});

onEachRunner("a person's commits and edits in the worktree are shown, seen by the agent and landed", async (runner) => {
  await using p = new TestProject({ runner, files });
  const { worktree } = await p.task("t", "echo agent > a.txt");
  expect(git(worktree, "status", "--porcelain")).toBe("");
  writeFiles(worktree, { "b.txt": "person\n" });
  git(worktree, "commit", "-qam", "By hand");
  expect(await p.lazy("unblock", "t", "-m", "git log -1 --format=%s; git status --porcelain", "--wait")).toMatch(
    /\n│ By hand\n$/,
  );

  await p.lazy(
    "unblock",
    "t",
    "-m",
    "echo 1 > one; git add one; git commit -qm Agent; touch up.local; until [ -e go.local ]; do sleep 0.02; done",
  );
  await p.untilFile("t", "up.local");
  writeFiles(worktree, { two: "2\n" });
  git(worktree, "add", "two");
  git(worktree, "commit", "-qm", "Meanwhile");
  writeFiles(worktree, { "go.local": "" });
  await p.lazy("wait", "t");
  expect(p.git("log", "--format=%s", "lazy/t").split("\n")).toEqual(expect.arrayContaining(["Agent", "Meanwhile"]));

  writeFiles(worktree, { "c.txt": "uncommitted\n", "é new.txt": "untracked\n" });
  expect((await p.json("diff", "t", "--stat")).files.map(({ path }) => path)).toEqual([
    "a.txt",
    "b.txt",
    "c.txt",
    "one",
    "two",
    "é new.txt",
  ]);
  expect((await p.json("diff", "t", "--turn", "1")).files.map(({ path }) => path)).toEqual(["a.txt"]);
  await p.lazy("accept", "t");
  expect(["a.txt", "b.txt", "c.txt", "é new.txt"].map((name) => read(p.root, name))).toEqual([
    "agent\n",
    "person\n",
    "uncommitted\n",
    "untracked\n",
  ]);
});

onEachRunner("sync merges cleanly without the agent, and a half-done merge never lands", async (runner) => {
  const agent = `[agents.resolver]\nharness = "command"\ncommand = ["sh", "-c", "grep '^run ' | cut -c5- | sh"]`;
  await using p = new TestProject({ runner, files, agent: "resolver", config: agent });
  await p.task("t", "run echo task > a.txt");
  p.commit({ "b.txt": "main\n" });
  expect(await p.lazy("sync", "t")).toBe("Merged main into t.\n");
  expect(await p.lazy("sync", "t")).toBe("t is up to date with main.\n");
  expect(await p.lazy("shell", "t", "--", "sh", "-c", "cat b.txt; git status --porcelain")).toBe("main\n");
  expect((await p.json("show", "t")).turns.filter(({ role }) => role === "agent")).toHaveLength(1);

  p.commit({ "a.txt": "main\n" });
  const tip = p.git("rev-parse", "main");
  expect(await p.refused("accept", "t")).toBe(
    "error: t conflicts with main in 1 file\n  a.txt\nNothing was changed. Run `lazy sync t` to have its agent resolve them.\n",
  );
  expect(await p.refused("sync", "t", "--wait")).toContain("1 file still in conflict");
  expect(await p.refused("accept", "t")).toContain("is not finished");
  expect(await p.refused("unblock", "t", "-m", "run git commit -qam 'With markers'", "--wait")).toContain(
    "still in conflict",
  );
  expect(await p.refused("accept", "t")).toContain("is not finished");
  expect(p.git("rev-parse", "main")).toBe(tip);
  await p.lazy("comment", "t", "-m", "run echo both > a.txt");
  await p.lazy("sync", "t", "--wait");
  await p.lazy("accept", "t");
  expect(read(p.root, "a.txt")).toBe("both\n");
});

onEachRunner("closing a running task stops it and keeps everything; reopen brings it back", async (runner) => {
  await using p = new TestProject({ runner, files });
  const script = `echo stashed > b.txt; git stash -q; echo one > a.txt; git commit -qam One; echo edit > c.txt; touch up; trap '' TERM; sleep 600`;
  await p.lazy("run", script, "--code", "t");
  await p.untilFile("t", "up");
  await p.lazy("close", "t", "--reason", "Not now");
  expect(await p.json("show", "t")).toMatchObject({ status: "abandoned", reason: "Closed: Not now", worktree: null });
  expect(existsSync(p.worktree("t"))).toBe(false);
  expect(p.git("show", "lazy/t:a.txt")).toBe("one");
  expect(p.git("show", `${p.git("for-each-ref", "--format=%(refname)", "refs/lazy/*/uncommitted-*")}:c.txt`)).toBe(
    "edit",
  );
  expect(p.git("log", "--all", "-m", "-p", "--", "b.txt")).toContain("+stashed");
  expect(await p.lazy("diff", "t")).toContain("+edit");
  expect(await p.refused("unblock", "t", "-m", "true")).toContain("lazy reopen t");

  await p.lazy("reopen", "t");
  expect(git(p.worktree("t"), "status", "--porcelain")).toBe(" M c.txt\n?? up");
  await p.lazy("unblock", "t", "-m", "rm up", "--wait");
  await p.lazy("accept", "t");
  expect([read(p.root, "a.txt"), read(p.root, "c.txt")]).toEqual(["one\n", "edit\n"]);
});

test("a lock that git left in the target's checkout is named, and nothing lands", async () => {
  await using p = new TestProject();
  await p.task("a", "echo a > new");
  writeFiles(p.root, { ".git/index.lock": "" });
  expect(await p.refused("accept", "a")).toContain(`holds ${p.root}/.git/index.lock`);
  expect(p.git("ls-tree", "--name-only", "HEAD")).not.toContain("new");
}, 120_000);
