import { expect } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { containerTest, docker } from "../support/engine.ts";
import { MODEL_KEY, TestProject, until } from "../support/project.ts";
import { onEachRunner } from "../support/runners.ts";

const SLOW = 300_000;

containerTest(
  "Claude Code does a task in its container, takes feedback, and the task lands",
  async () => {
    await using p = new TestProject({
      runner: "docker",
      agent: "claude-code",
      files: { "sum.sh": "echo $(($1 - $2))\n" },
      config: `[checks]\npost_turn = 'test "$(sh sum.sh 2 3)" = 5'`,
    });
    const prompt = [
      "Fix the failing test",
      '@tool lazy_progress {"message":"Fixing the sum"}',
      "@bash sed -i 's/ - / + /' sum.sh && git commit -qam 'Add, do not subtract' && env",
      '@tool lazy_raise {"question":"Should it take three numbers?"}',
      "@say The sum is right now.",
    ].join("\n");
    expect(await p.lazy("run", prompt, "--code", "fix")).toBe("Started fix with claude-code, to land on main.\n");
    const watched = await p.lazy("watch", "fix");
    expect(watched).toContain("lazy_progress");
    expect(watched).toContain("The sum is right now.");
    expect(await p.lazy("diff", "fix")).toContain("+echo $(($1 + $2))");
    expect(await p.lazy("blocked")).toContain("Should it take three numbers?");

    const first = await p.json("show", "fix");
    const turn = first.turns.find(({ role }) => role === "agent");
    expect(turn.commits.map(({ subject }) => subject)).toEqual(["Add, do not subtract"]);
    expect(turn.checks).toMatchObject([{ name: "post_turn", status: "passed" }]);
    expect(turn.usage.inputTokens).toBeGreaterThan(0);
    expect(turn.usage.costUsd).toBeGreaterThan(0);
    const inspected = docker("inspect", first.container);
    expect(inspected + (await p.lazy("watch", "fix", "--json"))).not.toContain(MODEL_KEY);

    const feedback = "Also cover the empty case\n@bash echo empty > empty.txt\n@history";
    expect(await p.lazy("unblock", "fix", "-m", feedback, "--wait")).toContain("history: 2");
    const second = await p.json("show", "fix");
    expect(second.session).toBe(first.session);
    expect(docker("inspect", "-f", "{{.Id}}", second.container)).toBe(JSON.parse(inspected)[0].Id);
    expect(second.turns.at(-1).commits).toMatchObject([{ subject: "Save uncommitted work" }]);

    await p.lazy("accept", "fix");
    expect(p.git("log", "--format=%s by %an")).toBe("Fix the failing test by Test User\nStart by Test User");
    expect(p.git("ls-files")).toBe("empty.txt\nsum.sh");
    expect(p.git("status", "--porcelain")).toBe("");
    expect(existsSync(first.worktree)).toBe(false);
    expect(await p.json("show", "fix")).toMatchObject({ status: "complete", worktree: null, container: null });
    await until("the container to go", () => p.containers().length === 0);
    expect(p.git("fsck", "--no-dangling")).toBe("");
  },
  SLOW,
);

onEachRunner(
  "five tasks run at once and all land",
  async (runner) => {
    await using p = new TestProject({ runner });
    const codes = ["a", "b", "c", "d", "e"];
    const script = (code) => `touch up; until [ -e go ]; do sleep 0.02; done; rm up go; echo ${code} > ${code}.txt`;
    await Promise.all(codes.map((code) => p.lazy("run", script(code), "--code", code, "--goal", `Add ${code}`)));
    // No agent can finish before all five are running.
    await Promise.all(codes.map((code) => p.untilFile(code, "up")));
    for (const code of codes) await Bun.write(join(p.worktree(code), "go"), "");
    await p.lazy("wait", ...codes);
    await Promise.all(codes.map((code) => p.lazy("accept", code)));
    expect(codes.map((code) => readFileSync(join(p.root, `${code}.txt`), "utf8").trim())).toEqual(codes);
    expect(p.git("rev-list", "--count", "main")).toBe("6");
    expect(p.git("status", "--porcelain") + p.git("branch", "--list", "lazy/*")).toBe("");
  },
  SLOW,
);
