import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { AgentTerminal } from "../support/agent-terminal.ts";
import { TestProject } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

setDefaultTimeout(120_000);

const KEY = "cursor-key-for-tests";
let project: TestProject;
const lastTurn = async (code) => (await project.json("show", code)).turns.findLast(({ number }) => number);

beforeAll(() => {
  project = new TestProject({ agent: "cursor", env: { CURSOR_API_KEY: KEY } });
  const standIn = join(import.meta.dir, "../support/cursor-agent.ts");
  writeFiles(project.dir, { "bin/cursor-agent": `#!/bin/sh\nexec '${process.execPath}' '${standIn}' "$@"\n` });
  chmodSync(join(project.dir, "bin/cursor-agent"), 0o755);
  project.env.PATH = `${project.dir}/bin:${project.env.PATH}`;
});
afterAll(() => project[Symbol.asyncDispose]());

test("a turn has lazy's tools, and its reply is the last text", async () => {
  await project.task("t", 'Add a file\n@bash echo one > one.txt\n@tool lazy_commit {"message":"Add one"}');
  expect(await lastTurn("t")).toMatchObject({
    text: "history: 1",
    commits: [{ subject: "Add one" }],
    usage: { inputTokens: 30, outputTokens: 12, costUsd: null },
  });
});

test("a pairing resumes, records its commits and says what it skipped", async () => {
  using terminal = new AgentTerminal(project, ["pair", "t"]);
  await terminal.sees(/Resuming the cursor session.*ready, and asks first/);
  terminal.press("@bash git commit -q --allow-empty -m Paired\r/quit\r");
  await terminal.sees(/history: 2.*skipped the transcript and the summary/);
  expect(await terminal.child.exited).toBe(0);
  expect(await lastTurn("t")).toMatchObject({ kind: "pairing", commits: [{ subject: "Paired" }] });
});

test("a pairing that began afresh is the session of the next turn", async () => {
  await project.lazy("create", "--goal", "Later", "--code", "later");
  using terminal = new AgentTerminal(project, ["pair", "later", "--autonomous"]);
  await terminal.sees(/Starting a fresh cursor session.*never asks/);
  terminal.press("hello\r/quit\r");
  expect(await terminal.child.exited).toBe(0);
  await project.lazy("unblock", "later", "--wait", "-m", "Go on");
  expect((await lastTurn("later")).text).toBe("history: 2");
});

test("the key goes to Cursor's own process only, and into no record", async () => {
  await project.lazy("unblock", "t", "--wait", "-m", "@bash printenv CURSOR_API_KEY");
  expect(await project.lazy("shell", "t", "--", "env")).not.toContain(KEY);
  expect((await project.task("other", "env", "--agent", "sh")).turns.at(-1).text).not.toContain("CURSOR_API_KEY");
  expect(Bun.spawnSync(["grep", "-rl", KEY, project.project.stateDir]).stdout.toString()).toBe("");
});

test("a lost chat is begun anew (T6), and a wrong key is reported (T5)", async () => {
  rmSync(join(project.worktree("t"), ".lazy-task-sandbox"), { recursive: true });
  await project.lazy("unblock", "t", "--wait", "-m", "Again");
  expect((await lastTurn("t")).text).toBe("history: 1");
  await project.attempt(["unblock", "t", "--wait", "-m", "And again"], { env: { CURSOR_API_KEY: "wrong" } });
  expect(await lastTurn("t")).toMatchObject({ outcome: "failed", text: expect.stringContaining("API key is invalid") });
});
