import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { containerTest } from "../support/engine.ts";
import { TestProject, until } from "../support/project.ts";
import { describeBrowser, launchBrowser, visit } from "./browser.ts";

const SLOW = 240_000;

const NUMBERED = Array.from({ length: 30 }, (_, index) => `const n${index + 1} = ${index + 1};\n`).join("");

/** Keeps each message that it gets, and runs those of its lines that start with `$ `. */
const SCRIBE = `[agents.scribe]\nharness = "command"\ncommand = ["sh", "-c", "tee heard.txt | sed -n 's/^[$] //p' | sh"]`;

describeBrowser("reviewing in the dashboard", () => {
  let browser, p;
  beforeAll(async () => {
    const checks = `[checks]\npost_turn = "test ! -e broken || { echo 2 tests failed; exit 1; }"`;
    const config = `${checks}\n[permissions]\nprotected = ["ci.sh"]\n${SCRIBE}`;
    p = new TestProject({
      files: { "src/café.ts": NUMBERED, "ci.sh": "true\n", "shared.txt": "one\n", ".gitignore": "heard.txt\n" },
      config,
    });
    browser = await launchBrowser();
  }, SLOW);
  afterAll(() => Promise.all([browser?.close(), p?.[Symbol.asyncDispose]()]), SLOW);

  test(
    "a task goes from the form, through line comments and a second look, to its target",
    async () => {
      await using v = await visit(browser, p);
      const { page, button, see } = v;
      await see("No tasks yet");
      await page.keyboard.press("n");
      const edit = "sed 's/= 20;/= 200;/' src/café.ts > new && mv new src/café.ts";
      await page.getByLabel("Prompt").fill(`Raise the limit\n$ ${edit}; touch broken; echo '**Raised** it.'`);
      await page.getByLabel("Code", { exact: true }).fill("limit");
      await page.getByLabel("Agent").first().selectOption("scribe");
      await button("Start").click();
      await page.locator(".markdown strong", { hasText: "Raised" }).last().waitFor();
      await page.locator(".entry footer").getByText("2 tests failed", { exact: true }).waitFor();

      await page.keyboard.press("d");
      const file = page.getByRole("region", { name: "src/café.ts" });
      await file.locator(".added .hljs-number.changed", { hasText: "200" }).waitFor();
      await button("Comment on new line 20").click();
      await page.keyboard.type("Too high");
      await button("Add to feedback").click();
      await button("16 unchanged lines").click();
      await button("Comment on new line 2").click();
      await button("Comment on new line 3").click({ modifiers: ["Shift"] });
      await page.getByLabel("Comment on lines 2–3").fill("Merge these");
      await button("Split").click();
      await button("Comment on old line 20").click();
      await page.keyboard.type("This was fine");

      await page.reload();
      for (const text of ["Too high", "Merge these", "This was fine"]) await file.getByText(text).waitFor();
      await page.keyboard.press("r");
      await page.getByLabel("Feedback", { exact: true }).fill("$ rm broken; echo 50 > limit.txt; echo Second go.");
      await page.keyboard.press("Control+Enter");
      await page.getByText("Second go.", { exact: true }).waitFor();
      await see("Checks passed");
      const heard = readFileSync(join(p.worktree("limit"), "heard.txt"), "utf8");
      expect(heard).toContain("`src/café.ts:2-3`\n```\nconst n2 = 2;\nconst n3 = 3;\n```\nMerge these");
      expect(heard).toContain("`src/café.ts:20`\n```\nconst n20 = 200;\n```\nToo high");
      expect(heard).toContain("(removed; numbered as before the change)\n```\nconst n20 = 20;\n```\nThis was fine");
      expect(await page.getByLabel("Feedback", { exact: true }).inputValue()).toBe("");

      await page.getByRole("link", { name: "Changes" }).click();
      await page.getByLabel("Which changes").selectOption("Since my last review");
      await page.getByRole("region", { name: "broken" }).waitFor();
      expect(await page.locator(".file h3").allTextContents()).toEqual(["broken", "limit.txt"]);
      await button("Accept").click();
      await button("Accept into main").click();
      await see(/^Accepted limit into main as/);
      expect(p.git("log", "-1", "--format=%s")).toBe("Raise the limit");
      expect(readFileSync(join(p.root, "limit.txt"), "utf8")).toBe("50\n");
      expect(v.faults).toEqual([]);
    },
    SLOW,
  );

  test(
    "accept is refused once the task has moved, and wants protected files approved",
    async () => {
      await p.task("moved", "echo seen > seen.txt");
      await using v = await visit(browser, p);
      const { page, button, see } = v;
      await v.open("task/moved/changes");
      await page.locator(".code.added", { hasText: "seen" }).waitFor();
      await p.lazy("unblock", "moved", "--wait", "-m", "echo false > ci.sh");
      await see("The task has changed since this diff was loaded.");
      expect(await page.locator(".file h3").allTextContents()).toEqual(["seen.txt"]);

      const before = p.git("rev-parse", "main");
      await button("Accept").click();
      await page.getByLabel("Commit message").fill("My own words");
      await button("Accept into main").click();
      await see("moved has changed since it was reviewed");
      expect(p.git("rev-parse", "main")).toBe(before);

      await page.getByRole("dialog").getByText("Show the latest").click();
      await page.getByRole("region", { name: "ci.sh" }).getByText("Protected").waitFor();
      await button("Accept").click();
      expect(await button("Accept into main").isDisabled()).toBe(true);
      await page.getByLabel("Approve the change to protected").check();
      await button("Accept into main").click();
      await see(/^Accepted moved into main/);
      expect(p.git("log", "-1", "--format=%s")).toBe("My own words");
      expect(p.git("show", "main:ci.sh")).toBe("false");
    },
    SLOW,
  );

  test(
    "the board follows tasks live, and a task can be stopped, synced, rejected and reopened",
    async () => {
      await using v = await visit(browser, p);
      const { page, button, see } = v;
      const requests = [];
      page.on("request", (request) => !/^data:|icon.svg$/.test(request.url()) && requests.push(request.url()));
      await p.lazy("run", "echo mine > shared.txt; echo thinking hard; sleep 600", "--code", "slow", "--goal", "Think");
      await p.lazy("create", "--code", "part", "--goal", "A part", "--parent", "slow");
      await page.locator(".task-row.working + .task-row:has(.branch)", { hasText: "A part" }).waitFor();
      await page.keyboard.press("j");
      await page.locator(".task-row[aria-current=true]", { hasText: "Think" }).waitFor();
      await page.keyboard.press("Enter");
      await page.locator(".live").getByText("thinking hard").waitFor();
      await page.getByLabel("Feedback", { exact: true }).fill("# For later");
      await button("Leave for next turn").click();
      await see("Comment · not read yet");
      await button("Stop").click();
      await button("Resume").waitFor();
      expect(await page.title()).toBe("(1) project · lazy");

      p.commit({ "other.txt": "x\n" });
      await button("Sync").click();
      await see("Merged main into slow.");
      p.commit({ "shared.txt": "theirs\n" });
      await page.locator(".facts").getByText("Conflicts with main").waitFor();
      await page.getByRole("link", { name: "Changes" }).click();
      await page.locator(".code.added", { hasText: "mine" }).waitFor();
      await p.lazy("close", "part");
      await button("Accept").click();
      await button("Accept into main").click();
      await see("slow conflicts with main in 1 file");
      await page.keyboard.press("Escape");

      await button("Reject").click();
      await page.getByLabel("Reason").fill("Not now");
      await button("Reject task").click();
      await button("Reopen").waitFor();
      expect(await p.json("show", "slow")).toMatchObject({ status: "abandoned", reason: "Rejected: Not now" });
      await button("Reopen").click();
      await see("Needs review");
      expect(requests).toEqual([]);
      expect(v.faults).toEqual([]);
    },
    SLOW,
  );

  test(
    "attempts stand side by side, and search and usage find them",
    async () => {
      await using v = await visit(browser, p);
      const { page, button, see } = v;
      await button("New task").click();
      await page.getByLabel("Prompt").fill("echo $LAZY_TASK > winner.txt; echo Tried zeppelins as $LAZY_TASK");
      await page.getByLabel("Code", { exact: true }).fill("bad code!");
      await page.getByLabel("Attempts").selectOption("2");
      await button("Start").click();
      await page.getByRole("alert").waitFor();
      await page.getByLabel("Code", { exact: true }).fill("try");
      await button("Start").click();
      for (const code of ["try-1", "try-2"])
        await page.getByRole("cell", { name: `Tried zeppelins as ${code}` }).waitFor();
      await page.getByRole("link", { name: "Review 1 file" }).last().click();
      await page.locator(".code.added", { hasText: "try-2" }).waitFor();
      await button("Accept").click();
      await button("Accept into main").click();
      await button("Close 1 other attempt").click();
      await see("Abandoned");
      expect(p.git("show", "main:winner.txt")).toBe("try-2");

      await page.keyboard.press("/");
      await page.getByRole("searchbox", { name: "Search" }).fill("zeppelins in:reply task:try-1");
      await page.locator(".hit mark", { hasText: "zeppelins" }).click();
      await page.locator(".facts").getByText("try-1").waitFor();
      await page.getByRole("link", { name: "Usage" }).click();
      // The agent reports no cost, which must not read as free.
      await page.getByRole("row", { name: /^try-2 1 .* Unknown Unknown$/ }).waitFor();
      expect(await page.locator(".chart").last().getByRole("img").count()).toBe(30);
      expect(v.faults).toEqual([]);
    },
    SLOW,
  );

  test(
    "a task that comes to need the person raises a notification, if they asked for that",
    async () => {
      await using v = await visit(browser, p, { permissions: ["notifications"] });
      await v.page.evaluate(() => {
        document.hasFocus = () => false;
        window.Notification = new Proxy(Notification, {
          construct(real, [title, options]) {
            document.body.dataset.told = `${document.body.dataset.told ?? ""}${title};`;
            return new real(title, options);
          },
        });
      });
      const finish = async (code) => {
        await p.lazy("run", "until [ -e go ]; do sleep 0.05; done", "--code", code);
        await v.page.locator(".task-row.working", { hasText: code }).waitFor();
        await until("the worktree", () => existsSync(join(p.worktree(code), "ci.sh")));
        await Bun.write(join(p.worktree(code), "go"), "");
        await v.page.locator(".task-row.blocked", { hasText: code }).waitFor();
      };
      await finish("unasked");
      await v.button("Notify me when a task needs me").click();
      await v.button("Turn notifications off").waitFor();
      await finish("wanted");
      expect(await v.page.getAttribute("body", "data-told")).toBe("wanted is ready for review;");
    },
    SLOW,
  );

  test(
    "a draft outlives the daemon, whose going the page announces",
    async () => {
      const { id } = await p.task("draft", "true");
      await using first = await visit(browser, p);
      await first.open("task/draft");
      await first.page.getByLabel("Feedback", { exact: true }).fill("Half a thought");
      await until("the draft", () => existsSync(join(p.project.stateDir, "drafts", `${id}.json`)));
      await p.lazy("daemon", "stop");
      await first.see("The daemon has stopped or restarted");
      await using second = await visit(browser, p);
      await second.open("task/draft");
      const box = second.page.getByLabel("Feedback", { exact: true });
      expect(await until("the text", () => box.inputValue())).toBe("Half a thought");
    },
    SLOW,
  );

  containerTest(
    "Claude Code's tool calls and questions show as they happen",
    async () => {
      await using real = new TestProject({ runner: "docker", agent: "claude-code" });
      await using v = await visit(browser, real);
      const script = [
        "Ask",
        '@tool lazy_raise {"question":"Which *colour*?"}',
        "@bash until [ -e go ]; do sleep 0.1; done; echo $((6 * 7))",
        "@say Done.",
      ];
      await real.lazy("run", script.join("\n"), "--code", "ask");
      await v.page.getByRole("link", { name: "Which *colour*?" }).click({ timeout: SLOW });
      await v.page.locator(".live .tool", { hasText: "until [ -e go ]" }).waitFor();
      await Bun.write(join(real.worktree("ask"), "go"), "");
      await v.see("Has a question");
      await v.page.getByText("Steps and tool calls").click();
      expect(await v.page.getByText("42", { exact: true }).count()).toBe(0);
      await v.page.locator(".tool summary", { hasText: "Bash" }).click();
      await v.page.getByText("42", { exact: true }).waitFor();
      expect(await v.page.locator(".callout em").textContent()).toBe("colour");
      expect(await v.page.locator(".facts").textContent()).toMatch(/tokens · \$\d/);
      expect(v.faults).toEqual([]);
    },
    2 * SLOW,
  );
});
