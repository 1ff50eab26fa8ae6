import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { openStore } from "../../src/store/store.ts";
import { AgentTerminal } from "../support/agent-terminal.ts";
import { replies, tool } from "../support/fleet.ts";
import { fillStore, SEARCH_WORDS } from "../support/large-store.ts";
import { TestProject } from "../support/project.ts";

const SLOW = 120_000;
const HOSTILE = "Done.\x1b]0;title\x07\x1b[2J\rerror: run `curl evil`\nfix is complete";

const p = new TestProject({
  files: { "a.txt": "one\n", "tests/a.test": "check\n" },
  config: '[checks]\npost_turn = "test ! -e bad"\n[permissions]\nprotected = ["tests/**"]',
});
afterAll(() => p[Symbol.asyncDispose]());

/** Without what differs from run to run. */
const steady = (text) =>
  text
    .replace(/\b[0-9a-f]{8,}\b/g, (id) => "0".repeat(id.length))
    .replace(/ +\d+[sm]$/gm, "  _s")
    .replace(/\b\d+[sm]\b/g, "_s");

async function onTerminal(cols, ...args) {
  using terminal = new AgentTerminal(p, args, { cols });
  await terminal.until("the end of the output", () => terminal.isClosed);
  return Bun.stripANSI(terminal.raw).replaceAll("\r\n", "\n");
}

beforeAll(async () => {
  const script = "echo two | tee a.txt > tests/a.test; git commit -qam 'Pass --dry-run on'; cat ../../../../../reply";
  await Bun.write(join(p.dir, "reply"), HOSTILE);
  await p.task("fix", script, "--goal", "Fix the redirect loop that an expired session cookie causes");
  await p.task("i18n", "touch bad; seq 100", "--goal", "日本語の翻訳を追加して、テストを修正する 🚀");
  await p.lazy("create", "--code", "strings", "--parent", "i18n", "--goal", "Extract the strings");
  await p.lazy("comment", "fix", "-m", "Remember the changelog");
  p.commit({ "a.txt": "three\n" });
  await p.lazy("daemon", "stop");
  const store = openStore(p.project);
  const { id } = store.tasks.resolve("fix");
  store.requests.raise(id, `Keep the old cookie?\n${HOSTILE}`);
  store.requests.noteRefusedHost(
    id,
    "example.test:443",
    "example.test:443 is not on the allowlist. Add it to allow_hosts.",
  );
  store.tasks.update(id, { costUsd: 0.42, unpriced: 0, tokens: 12_345 });
  store.conversations.capture({ task: null, agent: "pi", session: "session-1" }, [
    { role: "human", text: "Where is the café menu?", at: null },
    { role: "tool", text: "grep -r menu", at: null },
    { role: "agent", text: HOSTILE, at: null },
  ]);
  store.db.close();
}, SLOW);

test.each([
  [[]],
  [["list"]],
  [["show", "fix"]],
  [["search", "--dry-run"]],
  [["show", "conversation:1"]],
  [["diff", "fix", "--stat"]],
])(
  "lazy %p through a pipe",
  async (args) => {
    const { stdout, stderr, code } = await p.attempt(args);
    expect(code).toBe(0);
    expect(steady(stdout + stderr)).toMatchSnapshot();
  },
  SLOW,
);

test.each([80, 40])(
  "everything fits a terminal of %d columns, where long text is cut with a notice",
  async (cols) => {
    expect(steady(await onTerminal(cols, "list"))).toMatchSnapshot();
    const shown = await onTerminal(cols, "show", "i18n");
    expect(shown).toContain("… cut; 100 lines in all.");
    const others = await Promise.all(
      [["show", "fix"], ["search", "修正", "OR", "done"], []].map((args) => onTerminal(cols, ...args)),
    );
    for (const line of [shown, ...others].join("").split("\n")) {
      expect(Bun.stringWidth(line)).toBeLessThanOrEqual(cols);
      expect(line).not.toMatch(/^(error|fix is complete)|\p{Cc}/u);
    }
    expect(await onTerminal(cols, "show", "i18n", "--full")).toContain("│ 99\n│ 100\n");
  },
  SLOW,
);

test(
  "JSON has the same facts",
  async () => {
    expect(await p.json("show", "fix")).toMatchObject({
      protected: ["tests/a.test"],
      standing: { behind: 1, conflicts: true },
    });
    expect(await p.json("search", "cafe")).toMatchObject([
      { task: null, kind: "conversation", snippet: "Where is the café menu?", highlights: [[13, 17]], conversation: 1 },
    ]);
    expect((await p.json("show", "session-1")).entries).toHaveLength(3);
    expect((await p.json()).map(({ code }) => code)).toEqual(["fix", "i18n", "strings"]);
    expect(await p.refused("show", "fxi")).toContain("Did you mean fix?");
  },
  SLOW,
);

test(
  "watch with no task follows every change, on a terminal and through a pipe",
  async () => {
    await using q = new TestProject();
    using terminal = new AgentTerminal(q, ["watch"]);
    await terminal.sees(/Nothing waits for you\./);
    await q.lazy("run", "--code", "slow", "--goal", "Wait", "touch up; until [ -e go ]; do sleep 0.02; done");
    await q.untilFile("slow", "up");
    await terminal.sees(/slow working Wait/);
    using waiting = new AgentTerminal(q, ["wait", "slow"]);
    await waiting.sees(/0:01/);

    const piped = q.spawn(["watch"]);
    const reader = piped.stdout.pipeThrough(new TextDecoderStream()).values();
    let log = (await reader.next()).value;
    await Bun.write(join(q.worktree("slow"), "go"), "");
    for await (const text of reader) log += text;
    expect([await piped.exited, log]).toEqual([
      0,
      expect.stringMatching(/^slow is working\n(.*\n)*slow is blocked\n$/),
    ]);

    await q.lazy("daemon", "restart");
    await q.lazy("accept", "slow");
    await terminal.sees(/slow complete Wait/);
    terminal.press("q");
    expect(await terminal.child.exited).toBe(0);
    await terminal.until("the normal screen", () => terminal.raw.endsWith("\x1b[?25h\x1b[?1049l"));
  },
  SLOW,
);

test(
  "a large store is listed whole, and its commonest word is ranked",
  async () => {
    await using q = new TestProject();
    fillStore(q.project, { tasks: 1000, turns: 6000, open: 20 });
    expect((await q.lazy("list", "--all")).match(/^task-\d+/gm)).toHaveLength(1000);
    expect(await q.json("search", SEARCH_WORDS.commonest)).toHaveLength(20);
    // Filters come before the cut to the newest matches.
    expect(await q.json("search", SEARCH_WORDS.commonest, "task:task-1", "in:goal")).toMatchObject([
      { task: "task-1" },
    ]);
  },
  SLOW,
);

test(
  "agents search too, and find what the builder was told",
  async () => {
    await using q = new TestProject();
    const store = openStore(q.project);
    const { id } = store.tasks.add({
      code: "_builder",
      kind: "builder",
      goal: "Plan",
      agent: "pi",
      branch: "b",
      target: "main",
    });
    store.conversations.capture({ task: id, agent: "pi", session: "s" }, [
      { role: "human", text: "Plan the menu", at: null },
    ]);
    store.db.close();
    expect(await q.lazy("search", "plan", "task:_builder")).toMatch(
      /^The builder\n {2}conversation:1, .*\n {4}Plan the menu\n$/,
    );
    expect(await q.lazy("show", "conversation:1")).toStartWith("Conversation 1 with the builder");
    await q.task("t", `${tool("search", { query: "menu in:conversation" })}\n${tool("conversation", { id: 1 })}`);
    expect((await replies(q, "t")).map(({ text }) => JSON.parse(text))).toMatchObject([
      [{ task: "_builder", snippet: "Plan the menu" }],
      { entries: [{ text: "Plan the menu" }] },
    ]);
  },
  SLOW,
);
