import { expect, test } from "bun:test";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/binary.ts";
import { containerTest } from "../support/engine.ts";
import { TestProject } from "../support/project.ts";
import { onEachRunner } from "../support/runners.ts";
import { git, writeFiles } from "../support/scratch.ts";

containerTest(
  "a DOCKER_HOST that is put right after the daemon started is used",
  async () => {
    await using p = new TestProject({ runner: "docker" });
    const wrong = await p.attempt(["run", "true"], { env: { DOCKER_HOST: `unix://${p.dir}/none.sock` } });
    expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining("none.sock") });
    expect(await p.task("t", "true")).toMatchObject({ status: "blocked" });
  },
  120_000,
);

test("under another LAZY_HOME a task's worktree is not taken for lost", async () => {
  await using p = new TestProject();
  const { worktree } = await p.task("t", "true");
  writeFiles(worktree, { "edit.txt": "uncommitted\n" });
  await p.lazy("daemon", "stop");
  const env = { LAZY_HOME: join(p.dir, "other") };
  cpSync(join(p.lazyHome, "config.toml"), join(env.LAZY_HOME, "config.toml"));
  expect((await p.attempt(["accept", "t"], { env })).stderr).toContain(`Set LAZY_HOME=${p.lazyHome}`);
  await p.lazy("daemon", "restart");
  await p.lazy("accept", "t");
  expect(readFileSync(join(p.root, "edit.txt"), "utf8")).toBe("uncommitted\n");
}, 120_000);

test("a command restarts a daemon of another build, and the running turn goes on", async () => {
  await using p = new TestProject();
  await p.lazy("run", "touch up; until [ -e go ]; do sleep 0.02; done; echo finished", "--code", "t");
  await p.untilFile("t", "up");
  const before = await p.json("daemon", "status");
  const source = join(p.dir, "source");
  for (const name of ["src", "build.ts", "package.json", "tsconfig.json", "Dockerfile.runner"]) {
    cpSync(join(ROOT, name), join(source, name), { recursive: true });
  }
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
  writeFiles(source, { "src/changed.txt": "" });
  await Bun.$`${process.execPath} build.ts`.cwd(source).quiet();
  const other = join(source, "dist/lazy");
  const comment = Bun.spawn([other, "comment", "t", "-m", "true"], { cwd: p.root, env: p.env, stderr: "pipe" });
  expect(await comment.stderr.text()).toContain("Restarting the daemon, which ran another build of lazy.");
  expect((await p.json("daemon", "status")).pid).not.toBe(before.pid);
  writeFiles(p.worktree("t"), { go: "" });
  expect(await p.lazy("wait", "t")).toContain("finished");
}, 120_000);

onEachRunner("a copy of the repository leaves the original's sandboxes alone", async (runner) => {
  await using p = new TestProject({ runner });
  await p.task("t", "echo one > one.txt; sleep 600 >/dev/null 2>&1 & echo $! > .lazy-task-sandbox/pid");
  await p.lazy("daemon", "stop");
  const cwd = join(p.dir, "copy");
  cpSync(p.root, cwd, { recursive: true });
  for (const args of [
    ["unblock", "t", "-m", "echo two > two.txt", "--wait"],
    ["accept", "t"],
    ["accept", "t"],
    ["daemon", "stop"],
  ]) {
    expect(await p.attempt(args, { cwd })).toMatchObject({ code: 0 });
  }
  expect(git(cwd, "ls-files")).toBe("README.md\none.txt\ntwo.txt");
  expect(await p.lazy("shell", "t", "--", "sh", "-c", "kill -0 $(cat .lazy-task-sandbox/pid) && ls")).toBe(
    "README.md\none.txt\n",
  );
});
