import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AgentTerminal } from "../support/agent-terminal.ts";
import { TestProject } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

const SLOW = 180_000;

/** `lazy review` on a terminal. Its pager marks each line, and its editor puts one typed line at the top of the file. */
function startReview(p, ...args) {
  const editor =
    'printf "editor: "; read -r line; { echo "$line"; cat "$1"; } > "$1.x"; mv "$1.x" "$1"; [ "$line" != fail ]';
  writeFiles(p.dir, { "my editor": editor });
  const env = { PAGER: "sed 's/^/pager: /'", EDITOR: `sh '${p.dir}/my editor'` };
  const terminal = new AgentTerminal(p, ["review", ...args], { env });
  return Object.assign(terminal, {
    /** Waits for `prompt`, answers it, and returns what was shown since the last answer. */
    async answer(prompt, line) {
      await terminal.sees(prompt);
      const shown = terminal.text;
      terminal.raw = "";
      terminal.press(`${line}\r`);
      return shown;
    },
  });
}

const statuses = async (p) =>
  Object.fromEntries((await p.json("list", "--all")).map(({ code, status }) => [code, status]));

test(
  "a review reads, approves, accepts, sends back, rejects and skips",
  async () => {
    await using p = new TestProject({
      files: { "a.txt": "one\n", "tests/a": "a\n", "tests/b": "b\n" },
      config: '[permissions]\nprotected = ["tests/**"]',
    });
    await p.task("good", "printf 'two\\033[2J\\n' | tee a.txt tests/a > tests/b; echo Changed it");
    await p.task("clash", "echo other > a.txt");
    await p.task("bad", "touch junk");
    await p.task("later", "touch later");
    using review = startReview(p);

    expect(await review.answer(/good> $/, "")).toMatch(/1 of 4 .* good is blocked .* │ Changed it .* 3 files changed/);
    expect(await review.answer(/good> $/, "a")).toContain("pager: +two<U+001B>[2J");
    await review.answer(/tests\/a is protected.* $/, "y");
    await review.answer(/tests\/b is protected.* $/, "d");
    expect(await review.answer(/tests\/b is protected.*\] $/, "")).not.toContain("a.txt");
    expect(await review.answer(/good> $/, "a")).toContain("Not accepted.");
    expect(p.git("rev-list", "--count", "main")).toBe("1");
    await review.answer(/tests\/a is protected.* $/, "y");
    await review.answer(/tests\/b is protected.* $/, "y");

    expect(await review.answer(/clash> $/, "a")).toMatch(/Accepted good into main .* would conflict/);
    expect(await review.answer(/fix that\? \[y\/N\] $/, "n")).toContain("clash conflicts with main in 1 file a.txt");
    await review.answer(/clash> $/, "s");
    await review.answer(/bad> $/, "r");
    await review.answer(/Why\?.*: $/, "Not wanted");

    await review.answer(/later> $/, "f");
    await review.answer(/editor: $/, "until [ -e go ]; do sleep 0.02; done; mv go more # déjà");
    await review.sees(
      /Reviewed: 1 accepted, 1 skipped, 1 rejected, 1 sent back\. 1 task waits for you; 1 (working|queued)/,
    );
    expect(await review.child.exited).toBe(0);
    await Bun.write(join(p.worktree("later"), "go"), "");
    await p.lazy("wait", "later");
    expect(await statuses(p)).toEqual({ good: "complete", clash: "blocked", bad: "abandoned", later: "blocked" });
    expect(await p.lazy("show", "bad")).toContain("Not wanted");
    expect((await p.json("show", "later")).turns.find(({ kind }) => kind === "feedback").text).toEndWith(
      "mv go more # déjà",
    );

    // What lands is what was on the screen.
    using second = startReview(p, "later");
    await second.answer(/later> $/, "n");
    await second.sees(/later> $/);
    writeFiles(p.worktree("later"), { unseen: "x\n" });
    expect(await second.answer(/later> $/, "a")).toMatch(/^(?!.*b\/later).*pager: diff --git a\/more/);
    expect(await second.answer(/later> $/, "a")).toMatch(/has changed since it was reviewed.* A unseen/);
    expect(await second.child.exited).toBe(0);
    expect(p.git("ls-files")).toContain("unseen");
  },
  SLOW,
);

test(
  "typed text outlives a failed editor, a kill and a refusal",
  async () => {
    await using p = new TestProject();
    await p.task("fix", "touch a");
    const drafts = join(p.project.stateDir, "drafts");
    {
      using review = startReview(p);
      await review.answer(/fix> $/, "# A heading, typed at the prompt");
      await review.answer(/fix> $/, "f");
      await review.answer(/editor: $/, "fail");
      expect(await review.answer(/fix> $/, "f")).toContain("nothing was sent. Your text is kept.");
      await review.sees(/editor: $/);
    }
    using review = startReview(p);
    expect(await review.answer(/fix> $/, "a")).toMatch(
      /not yet sent │ fail │ # A heading, typed at the prompt \[d\]iff/,
    );
    await review.answer(/not sent\. Accept all the same\? \[y\/N\] $/, "");
    await review.answer(/fix> $/, "p");
    await review.answer(/error: .* fix> $/, "f");
    await review.sees(/editor: $/);
    await p.lazy("close", "fix");
    await review.answer(/editor: $/, "echo more");
    await review.answer(/error: fix is abandoned.* fix> $/, "q");
    await review.sees(/Your unsent feedback is kept/);
    const text = "echo more\nfail\n# A heading, typed at the prompt\n";
    expect(readdirSync(drafts).map((name) => readFileSync(join(drafts, name), "utf8"))).toEqual([text]);
  },
  SLOW,
);
