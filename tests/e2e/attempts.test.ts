import { expect, test } from "bun:test";
import { AgentTerminal } from "../support/agent-terminal.ts";
import { containerTest } from "../support/engine.ts";
import { states } from "../support/fleet.ts";
import { TestProject } from "../support/project.ts";

const SLOW = 600_000;

test(
  "attempts start from one commit, stand side by side, and accepting one offers to close the others",
  async () => {
    const wordy = '[agents.wordy]\nharness = "command"\ncommand = ["sh", "-c", "sh; seq 3 > extra"]';
    const config = `${wordy}\n[limits]\nmax_concurrent = 1\n[checks]\npost_turn = "test ! -e extra"`;
    await using p = new TestProject({ config });
    await p.lazy("create", "--goal", "Taken", "--code", "x-2");
    expect(await p.refused("run", "true", "--code", "x", "--attempts", "3")).toContain("already a task x-2");
    expect(await p.refused("run", "true", "--agent", "sh,wordi")).toContain("Did you mean wordy?");
    for (const attempts of ["0", "2.5", "21"])
      expect((await p.attempt(["run", "true", "--attempts", attempts])).code).toBe(2);
    expect(await states(p)).toEqual({ "x-2": "backlog" });

    const start = p.git("rev-parse", "main");
    const script = `until [ -e ${p.root}/moved ]; do sleep 0.02; done; echo done | tee file`;
    await p.lazy("run", script, "--code", "fix", "--agent", "sh,wordy,sh");
    p.commit({ moved: "" });
    const codes = ["fix-sh-1", "fix-wordy", "fix-sh-2"];
    await p.lazy("wait", ...codes);
    expect(codes.map((code) => p.git("rev-parse", `lazy/${code}^`))).toEqual([start, start, start]);
    expect((await p.lazy("compare", "fix-wordy")).replace(/ +\d+s/g, "    0s")).toMatchInlineSnapshot(`
      "TASK       AGENT  STATE    CHECKS            FILES  LINES  TIME   TOKENS     COST
      fix-sh-1   sh     blocked  post_turn passed      1  +1 -0    0s  unknown  unknown
        done
      fix-wordy  wordy  blocked  post_turn failed      2  +4 -0    0s  unknown  unknown
        done
      fix-sh-2   sh     blocked  post_turn passed      1  +1 -0    0s  unknown  unknown
        done
      "
    `);

    using terminal = new AgentTerminal(p, ["accept", "fix-sh-2"]);
    await terminal.sees(/Close 2 other attempts \(fix-sh-1, fix-wordy\)\?/);
    terminal.press("y");
    expect(await terminal.child.exited).toBe(0);
    expect(await states(p)).toMatchObject({
      "fix-sh-1": "abandoned",
      "fix-wordy": "abandoned",
      "fix-sh-2": "complete",
    });

    await p.lazy("run", "true", "--code", "y", "--attempts", "2", "--wait");
    expect((await p.attempt(["accept", "y-1"])).stderr).toContain("lazy accept y-1 --close-others");
    await p.lazy("accept", "y-1", "--close-others");
    expect(await states(p)).toMatchObject({ "y-2": "abandoned" });
  },
  SLOW,
);

const RUNAWAY = ["Go on for ever", "@bash echo kept > kept", ...Array(300).fill("@bash sleep 0.1"), "@say Over"].join(
  "\n",
);

containerTest(
  "a budget stops a runaway turn and keeps its work, and a cost that nobody reports is unknown",
  async () => {
    await using p = new TestProject({ runner: "docker", config: "[limits]\nbudget_tokens = 40_000" });
    // Codex reports no tokens before its turn ends, and Claude Code no cost.
    expect(await p.refused("run", RUNAWAY, "--code", "tokens", "--agent", "codex", "--wait")).toContain(
      "budget_tokens",
    );
    expect(await p.refused("resume", "tokens", "--wait")).toContain("Raise it to go on.");
    p.configure({ config: "[limits]\nbudget_usd = 0.15" });
    expect(await p.refused("run", RUNAWAY, "--code", "dollars", "--agent", "claude-code", "--wait")).toContain(
      "budget_usd",
    );
    for (const code of ["tokens", "dollars"]) expect(await p.lazy("diff", code)).toContain("+kept");

    const { total, agent, task, model, day } = await p.json("stats");
    expect(agent).toMatchObject([
      { name: "codex", turns: 1, costUsd: null },
      { name: "claude-code", turns: 1 },
    ]);
    expect(agent[0].inputTokens + agent[0].outputTokens).toBeWithin(40_000, 400_000);
    expect(agent[1].costUsd).toBeWithin(0.15, 0.5);
    expect(total).toMatchObject({ turns: 2, costUsd: null, knownCostUsd: agent[1].costUsd });
    expect([task.length, model.length, day[0].name]).toEqual([2, 2, expect.stringMatching(/^\d{4}-\d\d-\d\d$/)]);
    expect(model.map(({ name }) => name)).toEqual([expect.stringMatching(/^gpt/), expect.stringMatching(/^claude/)]);
    expect(await p.lazy("stats")).toMatch(/^codex .* unknown$[\s\S]*^Total .* unknown, over \$0\.\d\d$/m);

    // The subtask's agent has spent nothing yet, but it draws on its creator's budget.
    const call = JSON.stringify({ name: "lazy_run", input: { code: "heir", goal: "@say Hello" } });
    await p.lazy(
      "shell",
      "dollars",
      "--",
      "sh",
      "-c",
      'curl -sS -H "x-api-key: $LAZY_TOKEN" -d "$0" "$LAZY_URL/lazy/tools"',
      call,
    );
    expect(await p.refused("wait", "heir")).toContain("the budget that it shares with dollars");
  },
  SLOW,
);
