import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { TestProject } from "../support/project.ts";
import { onEachRunner } from "../support/runners.ts";
import { writeFiles } from "../support/scratch.ts";

const replies = (task) => task.turns.filter(({ role }) => role === "agent").map(({ text }) => text);
const HOLD = "touch up; until [ -e go ]; do sleep 0.02; done";

onEachRunner("a command agent gets exactly the message, and its stdout is the reply", async (runner) => {
  const cat = `[agents.cat]\nharness = "command"\ncommand = ["sh", "-c", "echo $LAZY_TASK: $LAZY_GOAL; cat"]`;
  await using p = new TestProject({ runner, agent: "cat", config: cat });
  const prompt = `Grüße 日本語 \u2028 \x1b[31m\x07 $(x) "q"\n${"long line ".repeat(300_000)}\nlast`;
  await p.lazy("create", "--goal", "Echo it", "--code", "t");
  expect((await p.attempt(["comment", "t", "-m", "-"], { stdin: prompt })).code).toBe(0);
  expect(await p.json("list")).toMatchObject([{ status: "backlog", worktree: null, container: null, target: "main" }]);
  const shown = await p.lazy("start", "t", "--wait");
  expect(shown.includes("\x1b") || shown.includes("\x07")).toBe(false);
  expect(replies(await p.json("show", "t"))[0] === `t: Echo it\nEcho it\n\n${prompt}`).toBe(true);
});

test("feedback waits for the running turn, or ends it with --now; stop and resume keep the work", async () => {
  await using p = new TestProject();
  await p.lazy("run", `${HOLD}; echo first`, "--code", "t");
  await p.untilFile("t", "up");
  await p.lazy("unblock", "t", "-m", "rm up go; echo second");
  expect(await p.refused("wait", "t", "--timeout", "0.05")).toContain("timed out");
  expect(await p.refused("accept", "t")).toContain("t is working");
  writeFiles(p.worktree("t"), { go: "" });
  await p.lazy("wait", "t");
  expect(replies(await p.json("show", "t"))).toEqual(["first", "second"]);

  await p.lazy("unblock", "t", "-m", HOLD);
  await p.untilFile("t", "up");
  expect(await p.lazy("unblock", "t", "-m", "rm up; echo at once", "--now", "--wait")).toContain("at once");

  await p.lazy("unblock", "t", "-m", `${HOLD}; echo resumed`);
  await p.untilFile("t", "up");
  await p.lazy("stop", "t");
  expect(await p.json("show", "t")).toMatchObject({ status: "interrupted", reason: "stopped by you", retryAt: null });
  writeFiles(p.worktree("t"), { go: "" });
  expect(await p.lazy("resume", "t", "--wait")).toContain("resumed");
});

onEachRunner("only success ends a turn well, and checks never pass by accident", async (runner) => {
  await using p = new TestProject({
    runner,
    config: `[checks]\nsetup = "echo x >> .lazy-task-sandbox/setups"\npost_turn = "sh check.sh"\ntimeout_minutes = 0.04`,
  });
  expect(await p.refused("run", "echo oops >&2; exit 3", "--code", "t", "--wait")).toContain("exited with code 3");
  expect(
    await p.refused("unblock", "t", "-m", "touch a; git add a; git commit -qm Kept; kill -9 $$", "--wait"),
  ).toContain("killed by SIGKILL");
  expect(p.git("log", "-1", "--format=%s", "lazy/t")).toBe("Kept");
  const check = async (script) =>
    (await p.json("unblock", "t", "-m", `echo '${script}' > check.sh`, "--wait")).turn.checks.at(-1);
  expect(await check("echo bad; exit 1")).toMatchObject({ status: "failed", output: "bad\n" });
  expect(await check("no-such-tool")).toMatchObject({ status: "did-not-run", output: expect.stringContaining("node") });
  expect(await check("sleep 600")).toMatchObject({ status: "timed-out" });
  expect(await p.lazy("unblock", "t", "-m", "echo true > check.sh; sleep 600 & echo holder left", "--wait")).toContain(
    "holder left",
  );
  expect(readFileSync(join(p.worktree("t"), ".lazy-task-sandbox/setups"), "utf8")).toBe("x\n");
});

onEachRunner("shell passes streams and the exit code, and its commits are recorded", async (runner) => {
  await using p = new TestProject({ runner });
  await p.task("t", "true");
  const script = "cat > in.txt; git add in.txt; git commit -qm 'From a shell'; echo out; echo err >&2; exit 7";
  expect(await p.attempt(["shell", "t", "--", "sh", "-c", script], { stdin: "piped" })).toEqual({
    stdout: "out\n",
    stderr: "err\n",
    code: 7,
  });
  expect(p.git("show", "lazy/t:in.txt")).toBe("piped");
  expect((await p.lazy("shell", "t", "--", "seq", "1000000")).length).toBe(6_888_896);
});

test("lazy works from any folder, and runs nothing that it finds there", async () => {
  await using p = new TestProject();
  const marker = join(p.dir, "ran");
  const { worktree } = await p.task("t", "true");
  const planted = {
    "bunfig.toml": 'preload = ["./x.js"]',
    "x.js": `require("fs").writeFileSync("${marker}", "")`,
    ".env": "LAZY_HOME=/nowhere",
    "lazy.toml": "broken =",
  };
  writeFiles(worktree, planted);
  mkdirSync(join(p.root, "deep"));
  for (const cwd of [worktree, join(p.root, "deep")]) {
    expect((await p.attempt(["path", "t"], { cwd })).stdout).toBe(`${worktree}\n`);
    expect(JSON.parse((await p.attempt(["create", "--goal", "Next", "--json"], { cwd })).stdout).target).toBe("main");
  }
  expect(existsSync(marker)).toBe(false);
  expect((await p.attempt(["list"], { cwd: p.home })).stderr).toContain("is not in a git repository");
});

test("run says what it needs, and what the task will not see", async () => {
  await using p = new TestProject({ env: { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined } });
  expect(await p.refused("run", "Hello", "--agent", "claude-code")).toContain("claude setup-token");
  expect(await p.refused("run", "Hello", "--agent", "claud-code")).toContain("Did you mean claude-code?");
  expect((await p.attempt(["run", "Hello", "--code", "../x"])).code).toBe(2);
  expect(await p.json("list", "--all")).toEqual([]);
  writeFiles(p.root, { "README.md": "edited\n" });
  expect((await p.attempt(["run", "true"])).stderr).toContain(
    "will not see your uncommitted changes to 1 file (README.md)",
  );
});

test("a repository's settings reach the host only once they are trusted, and again when they change", async () => {
  await using p = new TestProject({ runner: "docker" });
  const toml = (command) => `[runner]\ntype = "host-process"\n[checks]\npost_turn = "${command}"\n`;
  writeFiles(p.root, { "lazy.toml": toml("true") });
  expect(await p.refused("run", "true")).toContain('runner.type = "host-process"');
  expect(await p.attempt(["trust"])).toMatchObject({ code: 2, stderr: expect.stringContaining("--yes") });
  await p.lazy("trust", "--yes");
  expect(await p.task("t", "true")).toMatchObject({ status: "blocked", container: null });
  writeFiles(p.root, { "lazy.toml": toml("echo changed") });
  expect(await p.refused("unblock", "t", "-m", "echo kept")).toContain("Your message is kept");
  await p.lazy("trust", "--yes");
  expect(await p.lazy("resume", "t", "--wait")).toContain("kept");
});
