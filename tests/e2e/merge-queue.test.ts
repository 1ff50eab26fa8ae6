import { expect, test } from "bun:test";
import { Gates, states } from "../support/fleet.ts";
import { TestProject, until } from "../support/project.ts";

const SLOW = 180_000;

/** An agent that runs a person's message as a script, and answers lazy's own with the file `mend`. */
const MENDER = `[agents.mender]
harness = "command"
command = ["sh", "-c", 'said=$(cat); case $said in "Your work"*|"A merge"*) echo "$said"; sh mend;; *) eval "$said";; esac']`;

test(
  "two changes that pass alone never both land, and --resolve sends back a bounded number of times",
  async () => {
    const config = `${MENDER}\n[limits]\nresolve_attempts = 2\n[checks]\npre_accept = 'test ! -e a -o ! -e b || { echo a and b clash; exit 3; }'`;
    const mend = "if grep -q '<<<' line; then echo both > line; git commit -qam Resolve; fi";
    await using p = new TestProject({ agent: "mender", config, files: { line: "start\n", mend } });
    const scripts = { a: "touch a", b: "touch b", x: "echo x > line", y: "echo y > line" };
    await Promise.all(Object.entries(scripts).map(([code, script]) => p.task(code, script, "--goal", code)));

    const raced = await Promise.all(["a", "b"].map((code) => p.attempt(["accept", code])));
    expect(raced.map(({ code }) => code).sort()).toEqual([0, 1]);
    const [winner, loser] = raced[0].code === 0 ? ["a", "b"] : ["b", "a"];
    expect(raced.map(({ stderr }) => stderr).join()).toMatch(/pre_accept check failed \(exit 3\)[\s\S]*a and b clash/);

    await p.refused("accept", loser, "x", "y", "--resolve");
    const [failing, conflicting] = await p.json("wait", loser, "y");
    expect(failing.turn.text).toContain("> a and b clash");
    expect(conflicting.turn.text).toContain('- "line"');
    expect(await states(p)).toEqual({ [winner]: "complete", [loser]: "blocked", x: "complete", y: "blocked" });

    expect(await p.refused("accept", "y", loser, "--resolve")).toContain("Its agent is working on that");
    await p.lazy("wait", loser);
    expect(await p.refused("accept", loser, "--resolve")).toContain("sent back 2 times");
    expect(p.git("log", "--format=%s")).toBe(`y\nx\n${winner}\nStart`);
    expect(p.git("show", "main:line")).toBe("both");
    await until("the checks' worktrees to go", () => p.git("worktree", "list").split("\n").length === 2);
    expect(p.git("branch", "--format=%(refname:short)")).toBe(`lazy/${loser}\nmain`);
  },
  SLOW,
);

test(
  "a check that gives no verdict is a failure, and one whose target moved runs again (L7)",
  async () => {
    await using p = new TestProject({ files: { ".gitignore": "ok\n" } });
    const gates = new Gates(p);
    await p.task("t", "touch work ok");
    const outcomes = [
      ["pre_accept = 'echo so far; sleep 600'\ntimeout_minutes = 0.005", /check timed out/],
      ["pre_accept = 'no-such-program'", /did not run \(exit 127\)[\s\S]*no-such-program/],
      ["pre_accept = 'kill -9 $$'", /check failed/],
      ["pre_accept = 'true'\nsetup = 'echo broken; false'", /setup check failed[\s\S]*broken/],
      ["pre_accept = 'test -e ok'", /check failed/],
    ];
    for (const [checks, outcome] of outcomes) {
      p.configure({ config: `[checks]\n${checks}` });
      expect(await p.refused("accept", "t")).toMatch(outcome);
    }
    p.configure({ config: `[checks]\npre_accept = 'test ! -e moved && { ${gates.at("check")}; }'` });
    const accept = p.refused("accept", "t");
    await gates.reached("check");
    p.commit({ moved: "" }, "Moved");
    await gates.open("check");
    expect(await accept).toContain("pre_accept check failed");
    expect(p.git("log", "--format=%s")).toBe("Moved\nStart");
  },
  SLOW,
);

test(
  "each edit to a protected file needs approval, also when it comes by way of a subtask",
  async () => {
    const files = { "tests/a.sh": "a\n", "tests/.b": "b\n", "ci/é x": "c\n" };
    await using p = new TestProject({ files, config: '[permissions]\nprotected = ["tests/**", "./ci/"]' });
    await p.task("t", "echo new > tests/new.sh; git mv tests/a.sh moved.sh; chmod +x ci/*");
    await p.task("child", "echo edited > tests/.b", "--parent", "t");
    await p.lazy("accept", "child");
    const guarded = ["ci/é x", "tests/.b", "tests/a.sh"];
    expect((await p.json("diff", "t")).protected).toEqual(guarded);
    const flags = guarded.flatMap((path) => ["--approve-file", path]);
    expect(await p.refused("accept", "t", ...flags.slice(2))).toContain("changes 1 protected file\n  ci/é x");
    await p.lazy("accept", "t", ...flags);
  },
  SLOW,
);

test(
  "list shows what is behind or would conflict, and redo starts again from the tip with the feedback",
  async () => {
    await using p = new TestProject({ files: { line: "start\n" } });
    await Promise.all([p.task("t", "echo task >> line"), p.task("apart", "touch apart")]);
    await p.lazy("unblock", "t", "-m", "echo feedback >> line", "--wait");
    const earlier = p.git("rev-parse", "lazy/t");
    p.commit({ line: "rewritten\n" });
    const standings = Object.fromEntries((await p.json("list")).map(({ code, standing }) => [code, standing]));
    expect(standings).toMatchObject({ t: { behind: 1, conflicts: true }, apart: { behind: 1, conflicts: false } });

    expect(await p.json("redo", "t", "--wait")).toMatchObject({ standing: { behind: 0, conflicts: false } });
    expect(await p.lazy("show", "t", "--json")).toContain(`The earlier attempt is the commit ${earlier}`);
    expect(p.git("for-each-ref", "--contains", earlier, "refs/lazy")).not.toBe("");
    await p.lazy("accept", "t");
    expect(p.git("show", "main:line")).toBe("rewritten\ntask\nfeedback");
  },
  SLOW,
);
