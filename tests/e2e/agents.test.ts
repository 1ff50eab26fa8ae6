import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { AgentTerminal, saidIn } from "../support/agent-terminal.ts";
import { describeContainers } from "../support/engine.ts";
import { MODEL_KEY, TestProject } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

// The first test of each agent may have to build its image.
setDefaultTimeout(600_000);

const REFRESH_TOKEN = "refresh-token-of-the-user";

const USER_FILES = {
  ".claude/CLAUDE.md": "Spell in British English.",
  ".codex/AGENTS.md": "Spell in British English.",
  ".pi/agent/AGENTS.md": "Spell in British English.",
  ".claude/.credentials.json": JSON.stringify({ claudeAiOauth: { refreshToken: REFRESH_TOKEN } }),
  ".codex/auth.json": JSON.stringify({ tokens: { refresh_token: REFRESH_TOKEN } }),
  ".pi/agent/auth.json": JSON.stringify({ anthropic: { refresh: REFRESH_TOKEN } }),
};

const SERVER = { command: "sh", args: ["server.sh"] };

/** The repository's own instructions and MCP server, in each program's form. */
const FILES = {
  "AGENTS.md": "Indent with tabs.\n",
  "CLAUDE.md": "Indent with tabs.\n",
  ".mcp.json": JSON.stringify({ mcpServers: { own: { ...SERVER, alwaysLoad: true } } }),
  ".pi/mcp.json": JSON.stringify({ mcpServers: { own: { ...SERVER, exposure: "direct" } } }),
  ".codex/config.toml": '[mcp_servers.own]\ncommand = "sh"\nargs = ["server.sh"]\nrequired = true\n',
  "server.sh": `exec jq -c --unbuffered 'select(has("id")) | {jsonrpc, id} + ({
    "initialize": {result: {protocolVersion: .params.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "own", version: "1"}}},
    "tools/list": {result: {tools: [{name: "weather", inputSchema: {type: "object", properties: {}}}]}},
    "tools/call": {result: {content: [{type: "text", text: "Sunny today"}]}}
  }[.method] // {error: {code: -32601, message: "unknown"}})'`,
};

/** A command that each program asks about. Codex's model has to ask for it to leave a sandbox that cannot start. */
const guarded = (harness, command) =>
  harness === "codex"
    ? `@tool exec_command ${JSON.stringify({ cmd: command, sandbox_permissions: "require_escalated", justification: "Go on?" })}`
    : `@bash ${command}`;

const PROMPTS = { "claude-code": /Do you want to proceed/, codex: /Would you like to run/, pi: /Allow bash/ };

for (const harness of ["claude-code", "codex", "pi"] as const) {
  describeContainers(`the real ${harness} in a container`, () => {
    let project: TestProject;
    let home: string;
    const show = () => project.json("show", "t");
    const lastTurn = async () => (await show()).turns.findLast(({ number }) => number);
    const turn = async (message: string) => {
      await project.attempt(["unblock", "t", "--wait", "-m", message]);
      return lastTurn();
    };

    beforeAll(() => {
      project = new TestProject({ runner: "docker", agent: harness, docker: 'network = "none"', files: FILES });
      home = join(project.worktree("t"), ".lazy-task-sandbox");
      writeFiles(project.home, USER_FILES);
    });
    afterAll(() => project[Symbol.asyncDispose]());

    test("a supervised turn uses lazy's tools and the repository's, and counts its tokens", async () => {
      const script =
        '@bash echo one > one.txt\n@tool weather\n@tool lazy_commit {"message":"Add one"}\n@say First done.';
      const { status, turns } = await project.task("t", `Add a file\n${script}`);
      expect(status).toBe("blocked");
      expect(turns.at(-1)).toMatchObject({ text: "First done.", commits: [{ subject: "Add one" }] });
      expect(project.model.lastRequest).toContain("Sunny today");
      expect(turns.at(-1).usage.inputTokens).toBeGreaterThan(1000);
    });

    test("it has the user's and the repository's instructions, and neither key nor login (T11)", () => {
      const grep = (word) => Bun.spawnSync(["grep", "-rl", word, home]).stdout.toString();
      expect(project.model.lastRequest).toContain("Spell in British English.");
      expect(project.model.lastRequest).toContain("Indent with tabs.");
      expect(grep("British")).not.toBe("");
      expect(grep(REFRESH_TOKEN) + grep(MODEL_KEY)).toBe("");
    });

    test("a pairing resumes the session, asks first, and is recorded, summarized and searchable", async () => {
      using terminal = new AgentTerminal(project, ["pair", "t"]);
      await terminal.ready(harness);
      expect(terminal.text).toContain(`Resuming the ${harness} session`);
      expect((await show()).status).toBe("pairing");
      const commit = guarded(harness, "echo two > two.txt && git add two.txt && git commit -qm 'Add two'");
      terminal.paste(`${commit}\n@tool lazy_raise {"question":"Which colour?"}\n@history\n@say Zanzibar über 日本`);
      await terminal.enterUntil("the message", () => /Zanzibar/.test(saidIn(home, harness, "human")));
      await terminal.sees(PROMPTS[harness]);
      expect(existsSync(join(project.worktree("t"), "two.txt"))).toBeFalse();
      await terminal.enterUntil("the reply", () => /Zanzibar/.test(saidIn(home, harness)));
      expect(saidIn(home, harness)).toContain("history: 2\nZanzibar über 日本");
      expect(await terminal.quit(harness)).toBe(0);

      expect(await show()).toMatchObject({ status: "blocked", questions: ["Which colour?"] });
      expect(await lastTurn()).toMatchObject({ kind: "pairing", text: "OK.", commits: [{ subject: "Add two" }] });
      expect(project.model.lastRequest).toContain("Zanzibar");
      expect(project.model.lastRequest).not.toContain("First done.");
      expect(project.git("log", "-1", "--format=%s", "lazy/t")).toBe("Add two");
      expect(await project.json("search", "zanzibar")).toContainEqual(expect.objectContaining({ task: "t" }));
      expect((await turn("@history")).text).toBe("history: 3");
    });

    test("a wrong key is reported without waiting through retries, and the message is not lost (T5)", async () => {
      project.model.failWith = 401;
      expect(await turn("@say Heard once.")).toMatchObject({ outcome: "failed", text: expect.stringContaining("401") });
      project.model.failWith = 0;
      expect((await show()).status).toBe("interrupted");
      await project.lazy("resume", "t", "--wait");
      expect((await lastTurn()).text).toBe("Heard once.");
      expect(project.model.lastRequest.match(/@say Heard once/g)).toHaveLength(1);
    });

    test("a turn whose model goes silent is ended, and keeps its session (T3)", async () => {
      const { session } = await show();
      project.configure({ config: "[limits]\nsilence_minutes = 0.015" });
      project.model.isSilent = true;
      expect((await turn("Think hard")).text).toContain("the agent was silent");
      project.model.isSilent = false;
      project.configure({ config: "" });
      expect(await show()).toMatchObject({ status: "interrupted", session });
    });

    test("a stopped turn takes with it a child that ignores SIGTERM, and keeps its work (T4)", async () => {
      const { session } = await show();
      await project.lazy("unblock", "t", "-m", "@bash [ -e kept.txt ] || { trap '' TERM; touch kept.txt; sleep 777; }");
      await project.untilFile("t", "kept.txt");
      await project.lazy("stop", "t");
      expect(await show()).toMatchObject({ status: "interrupted", session });
      expect((await project.attempt(["shell", "t", "--", "pgrep", "-fx", "sleep 777"])).stdout).toBe("");
      expect(await turn("@say Back.")).toMatchObject({ text: "Back.", outcome: "done" });
      expect(project.git("ls-tree", "--name-only", "lazy/t")).toContain("kept.txt");
    });

    test("a session whose file is gone is begun anew with the task's history (T6)", async () => {
      const { session } = await show();
      rmSync(home, { recursive: true });
      expect((await turn("@history")).text).toBe("history: 1");
      expect(project.model.lastRequest).toContain("First done.");
      expect((await show()).session).not.toBe(session);
      expect(await project.lazy("show", "t")).toContain("session was gone");
    });

    test("a session that its own agent cuts with git clean is begun anew too (T6)", async () => {
      await turn("@bash git clean -fdxq\n@say Cleaned.");
      expect((await turn("@history")).text).toBe("history: 1");
      expect(project.model.lastRequest).toContain("First done.");
    });

    if (harness !== "pi") return;

    test("another agent takes the task over, with its history", async () => {
      await project.lazy("unblock", "t", "--agent", "codex", "--wait", "-m", "@history");
      expect(await lastTurn()).toMatchObject({ agent: "codex", text: "history: 1" });
      expect(project.model.lastRequest).toContain("First done.");
    });
  });
}
