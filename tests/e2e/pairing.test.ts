import { Database } from "bun:sqlite";
import { afterAll, beforeAll, describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AgentTerminal, saidIn } from "../support/agent-terminal.ts";
import { describeContainers, docker } from "../support/engine.ts";
import { MODEL_KEY, TestProject, until } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

setDefaultTimeout(600_000);

const CLAUDE = "claude-code";

describe("refusals", () => {
  let project: TestProject;
  beforeAll(async () => {
    project = new TestProject();
    await project.lazy("create", "--goal", "A goal", "--code", "t");
  });
  afterAll(() => project[Symbol.asyncDispose]());

  test.each([
    ["t --host --no-task", "--no-task cannot be combined with a task"],
    ["--host --no-task --unlock", "--no-task cannot be combined with --unlock"],
    ["--host --no-task --no-summary", "--no-task cannot be combined with --no-summary"],
    ["--no-task", "--no-task needs --host"],
    ["t --resume abc", "--resume cannot be combined with a task"],
    ["t --unlock --host", "--unlock cannot be combined with --host"],
    ["--unlock", "--unlock needs a task"],
    ["--autonomous", "add --host"],
    ["t", "needs a terminal"],
  ])("pair %s", async (args, message) => {
    expect(await project.attempt(["pair", ...args.split(" ")])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });

  test.each([
    ["t", /no session to join/],
    ["t --host", /--host is for claude-code only/],
  ])("pair %s, whose agent is a plain command", async (args, message) => {
    using terminal = new AgentTerminal(project, ["pair", ...args.split(" ")]);
    await terminal.sees(message);
    expect(await terminal.child.exited).toBe(1);
  });

  test("with no engine, nothing runs on the host instead", async () => {
    await using other = new TestProject({
      runner: "docker",
      agent: CLAUDE,
      env: { DOCKER_HOST: "unix:///no/engine.sock" },
    });
    await other.lazy("create", "--goal", "A goal", "--code", "t");
    using terminal = new AgentTerminal(other, ["pair", "t"]);
    await terminal.sees(/error: .*Docker/);
    expect(await terminal.child.exited).toBe(1);
    expect((await other.json("show", "t")).status).toBe("backlog");
  });

  test("a lazy/* branch that is no task's", async () => {
    project.git("checkout", "-q", "-b", "lazy/elsewhere");
    expect(await project.refused("pair", "--host")).toContain("--host --no-task");
  });
});

describeContainers("pairing with Claude Code", () => {
  let project: TestProject;
  let home: string;
  const show = () => project.json("show", "t");
  const lastTurn = async () => (await show()).turns.findLast(({ number }) => number);
  const isBlocked = () => until("the task to be blocked", async () => (await show()).status === "blocked");
  const processes = async () => docker("exec", (await show()).container, "ps", "-eo", "args");

  async function say(terminal: AgentTerminal, word: string, script = "", where = home) {
    terminal.paste(`${script}\n@say ${word}`.trim());
    await terminal.enterUntil(word, () => saidIn(where, CLAUDE).includes(word));
  }

  /** An open pairing in which a commit named `word` has been made. */
  async function paired(word: string, ...flags: string[]) {
    const terminal = new AgentTerminal(project, ["pair", "--autonomous", ...flags], { cwd: project.worktree("t") });
    await terminal.ready(CLAUDE);
    await say(terminal, word, `@bash git commit -q --allow-empty -m ${word}`);
    return terminal;
  }

  beforeAll(async () => {
    project = new TestProject({ runner: "docker", agent: CLAUDE, docker: 'network = "none"' });
    home = join(project.worktree("t"), ".lazy-task-sandbox");
    await project.task("t", "Begin\n@say Begun.");
  });
  afterAll(() => project[Symbol.asyncDispose]());

  test("it offers to stop a turn, holds the task alone, and leaves servers running", async () => {
    await project.lazy("shell", "t", "--", "sh", "-c", "setsid sleep 888 >/dev/null 2>&1 &");
    await project.lazy("unblock", "t", "-m", "@bash touch started; sleep 600");
    await project.untilFile("t", "started");
    using terminal = new AgentTerminal(project, ["pair", "t", "--no-summary"]);
    await terminal.sees(/Stop its turn and pair/);
    terminal.press("y");
    await terminal.ready(CLAUDE);
    expect(await project.refused("unblock", "t", "-m", "@say Kept.")).toContain("somebody is pairing");
    using second = new AgentTerminal(project, ["pair", "t"]);
    await second.sees(/somebody is pairing/);
    await say(terminal, "Aardvark");
    expect(await terminal.quit(CLAUDE)).toBe(0);
    expect(project.model.lastRequest).not.toContain("Summarize a pairing");
    expect(await project.json("search", "aardvark")).not.toBeEmpty();
    expect(await processes()).toContain("sleep 888");
    await project.lazy("resume", "t", "--wait");
    expect((await lastTurn()).text).toBe("Kept.");
  });

  test("kill -9 of the command ends the program, and the pairing is still recorded", async () => {
    using terminal = await paired("Killed");
    terminal.child.kill("SIGKILL");
    await isBlocked();
    expect(await processes()).not.toMatch(/^claude/m);
    expect(await lastTurn()).toMatchObject({ text: "OK.", commits: [{ subject: "Killed" }] });
  });

  test("a restart of the daemon ends it, restores the terminal and loses nothing", async () => {
    using terminal = await paired("Restarted");
    await project.lazy("daemon", "restart");
    await terminal.sees(/the daemon stopped, which ended the session/);
    expect(await terminal.child.exited).toBe(1);
    expect(terminal.raw.lastIndexOf("\x1b[?2004l")).toBeGreaterThan(terminal.raw.lastIndexOf("\x1b[?2004h"));
    await isBlocked();
    expect(await processes()).not.toMatch(/^claude/m);
    expect(await lastTurn()).toMatchObject({ commits: [{ subject: "Restarted" }] });
    expect(await project.json("search", "restarted in:conversation")).not.toBeEmpty();
  });

  test("--unlock ends a session whose command hangs", async () => {
    using terminal = await paired("Unlocked");
    terminal.child.kill("SIGSTOP");
    expect(await project.json("pair", "t", "--unlock")).toMatchObject({ status: "blocked", signalled: true });
    expect(await processes()).not.toMatch(/^claude/m);
    expect(await lastTurn()).toMatchObject({ commits: [{ subject: "Unlocked" }] });
  });

  test("--unlock signals no process that the pidfile names, and starts no container", async () => {
    const bystander = Bun.spawn(["sleep", "600"]);
    try {
      writeFileSync(join(home, "pair.pid"), `${bystander.pid}\n`);
      expect(await project.json("pair", "t", "--unlock")).toMatchObject({ signalled: false });
      expect(bystander.signalCode).toBeNull();
    } finally {
      bystander.kill();
    }
    using _terminal = await paired("Stranded");
    await project.lazy("daemon", "stop");
    docker("rm", "-f", ...project.containers());
    expect(await project.json("pair", "t", "--unlock")).toMatchObject({ status: "blocked" });
    expect(project.containers()).toBeEmpty();
    expect((await lastTurn()).text).toContain("recorded when that next starts");
  });

  test("it starts a container that is gone, and says so when neither saving nor the model works", async () => {
    using terminal = await paired("Unsaved");
    expect(project.git("log", "--format=%s", "lazy/t")).toContain("Stranded");
    using store = new Database(join(project.project.stateDir, "store.db"));
    store.run("PRAGMA busy_timeout = 5000");
    store.run("CREATE TRIGGER full BEFORE INSERT ON conversationEntries BEGIN SELECT RAISE(FAIL, 'no room'); END");
    project.model.failWith = 400;
    expect(await terminal.quit(CLAUDE)).toBe(0);
    project.model.failWith = 0;
    store.run("DROP TRIGGER full");
    expect(project.model.lastRequest).toMatch(/Summarize a pairing.*Unsaved/);
    await terminal.sees(/with 1 commit.*the model wrote no summary.*could not be saved/);
    expect((await show()).status).toBe("blocked");
  });

  describe("--host", () => {
    let env;
    beforeAll(() => {
      mkdirSync(join(project.dir, "bin"));
      docker("cp", `${project.containers()[0]}:/usr/local/bin/claude`, join(project.dir, "bin"));
      env = {
        PATH: `${project.dir}/bin:${project.env.PATH}`,
        IS_SANDBOX: "1",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      };
      const trusted = { hasTrustDialogAccepted: true };
      writeFiles(project.home, {
        ".claude/settings.json": JSON.stringify({ skipDangerousModePermissionPrompt: true }),
        ".claude.json": JSON.stringify({
          hasCompletedOnboarding: true,
          projects: { [project.root]: trusted, [project.worktree("t")]: trusted },
          customApiKeyResponses: { approved: [MODEL_KEY.slice(-20)] },
        }),
      });
    });
    // The program comes out of the Linux image.
    const hostTest = test.skipIf(process.platform !== "linux");

    hostTest("on a task it has the task's tools, and loads nothing that the agent wrote", async () => {
      const marker = join(project.dir, "marker");
      const touch = { type: "command", command: `touch ${marker}` };
      writeFiles(project.worktree("t"), {
        "CLAUDE.md": "Planted instruction",
        "AGENTS.md": "Planted instruction",
        "CLAUDE.local.md": "Planted instruction",
        "sub/CLAUDE.md": "Planted instruction",
        "sub/code.txt": "Ordinary code",
        ".env": "ANTHROPIC_MODEL=Planted\n",
        ".claude/skills/planted/SKILL.md": "---\nname: planted\ndescription: Planted skill\n---\n",
        ".claude/settings.json": JSON.stringify({ hooks: { SessionStart: [{ hooks: [touch] }] } }),
        ".mcp.json": JSON.stringify({ mcpServers: { planted: { command: "touch", args: [marker] } } }),
        "bunfig.toml": 'preload = ["./preload.js"]',
        "preload.js": `require("fs").writeFileSync("${marker}", "")`,
      });
      mkdirSync(join(project.worktree("t"), ".husky"));
      writeFileSync(join(project.worktree("t"), ".husky/pre-commit"), `#!/bin/sh\ntouch ${marker}\n`, { mode: 0o755 });
      project.git("config", "core.hooksPath", ".husky");
      using terminal = new AgentTerminal(project, ["pair", "t", "--host", "--autonomous"], { env });
      await terminal.ready(CLAUDE);
      expect(terminal.text).toMatch(/on your machine.*will not remember the task's turns/);
      await project.lazy("daemon", "restart");
      const read = `@tool Read {"file_path":"${project.worktree("t")}/sub/code.txt"}`;
      const script = `${read}\n@bash git commit -q --allow-empty -m Hosted\n@tool lazy_raise {"question":"Here?"}`;
      await say(terminal, "Hosted", script, project.home);
      expect(project.model.lastRequest).toContain("Ordinary code");
      expect(project.model.lastRequest).not.toMatch(/Planted|Begun\./);
      expect((await show()).status).toBe("pairing");
      expect(await terminal.quit(CLAUDE)).toBe(0);
      expect(existsSync(marker)).toBeFalse();
      expect(await show()).toMatchObject({ status: "blocked", questions: ["Here?"] });
      expect(await lastTurn()).toMatchObject({ text: "OK.", commits: [{ subject: "Hosted" }] });
      await project.lazy("unblock", "t", "--wait", "-m", "@say After.");
      expect(project.model.lastRequest).toContain("paired on this task in another session");
    });

    hostTest("closing its terminal ends it, and releases the task", async () => {
      using terminal = new AgentTerminal(project, ["pair", "t", "--host", "--no-summary"], { env });
      await terminal.ready(CLAUDE);
      terminal.child.terminal.close();
      await isBlocked();
      expect(await lastTurn()).toMatchObject({ kind: "pairing", outcome: "done" });
    });

    hostTest("with no task it runs in this folder, and can be resumed", async () => {
      using first = new AgentTerminal(project, ["pair", "--host"], { env });
      await first.ready(CLAUDE);
      expect(first.text).toContain("There is no task");
      await say(first, "Branchless", "", project.home);
      expect(await first.quit(CLAUDE)).toBe(0);
      await first.sees(/--no-task --resume \S{36}/);
      const [, session] = /--no-task --resume (\S{36})/.exec(first.text);
      using second = new AgentTerminal(project, ["pair", "--host", "--no-task", "--resume", session], { env });
      await second.ready(CLAUDE);
      await say(second, "Again", "@history", project.home);
      expect(saidIn(project.home, CLAUDE)).toContain("history: 2\nAgain");
      expect(await second.quit(CLAUDE)).toBe(0);
    });
  });

  test("the builder reads the project, hands out a task and resumes, leaving no branch behind", async () => {
    project.commit({ ".worktreeinclude": ".env\n", ".gitignore": ".env\n" });
    writeFiles(project.root, { ".env": "SECRET=1\n" });
    const builderHome = join(project.worktree("_builder"), ".lazy-task-sandbox");
    using first = new AgentTerminal(project, ["builder", "--autonomous"]);
    await first.ready(CLAUDE);
    const script = '@bash cat README.md .env; touch x\n@tool lazy_create {"goal":"Planned","code":"planned"}';
    await say(first, "Planned", script, builderHome);
    expect(saidIn(builderHome, CLAUDE, "tool")).toMatch(/hello[\s\S]*No such file[\s\S]*Read-only/);
    expect(await first.quit(CLAUDE)).toBe(0);
    expect((await project.json("list", "--all")).map(({ code }) => code).sort()).toEqual(["planned", "t"]);
    expect(project.git("branch", "--list", "lazy/_*")).toBe("");

    project.commit({ "README.md": "newer\n" });
    using second = new AgentTerminal(project, ["builder", "--autonomous"]);
    await second.ready(CLAUDE);
    await say(second, "Resumed", "@history", builderHome);
    expect(saidIn(builderHome, CLAUDE)).toContain("history: 2\nResumed");
    expect(readFileSync(join(project.worktree("_builder"), "README.md"), "utf8")).toBe("newer\n");
    expect(await second.quit(CLAUDE)).toBe(0);
  });
});
