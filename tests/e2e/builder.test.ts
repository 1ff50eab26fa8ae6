import { expect } from "bun:test";
import { join } from "node:path";
import { AgentTerminal, saidIn } from "../support/agent-terminal.ts";
import { containerTest } from "../support/engine.ts";
import { states } from "../support/fleet.ts";
import { TestProject } from "../support/project.ts";

const CLAUDE = "claude-code";

/** No merge is left in a file, and each name that a script calls is defined. */
const CHECK = `set -e
! grep -l '^<<<<<<<' * || exit 1
. ./lib.sh
for script in *.use; do [ ! -e "$script" ] || (. "./$script") || exit 1; done
`;

/** It runs its message, and mends what lazy sends back. The model is scripted, so it could do neither. */
const WORKER = `said=$(cat)
case $said in
"A merge"*) echo "Hello, dear world" > greeting; git commit -qam "Join the greetings" ;;
"Your work"*) sed -i s/greet/welcome/ *.use ;;
*) eval "$said" ;;
esac`;

const call = (name: string, input: object) => `@tool lazy_${name} ${JSON.stringify(input)}`;
const plan = (code: string, prompt: string, more: object = {}) =>
  call("run", { code, goal: `Add ${code}`, prompt, ...more });

containerTest(
  "a builder plans a fleet of tasks; they all land, and no commit on the target fails the check",
  async () => {
    await using p = new TestProject({
      runner: "docker",
      agent: "worker",
      docker: 'network = "none"',
      files: { "check.sh": CHECK, "lib.sh": "greet() { cat greeting; }\n", greeting: "Hello\n" },
      config: `[agents.worker]\nharness = "command"\ncommand = ${JSON.stringify(["sh", "-c", WORKER])}\n[checks]\npre_accept = "sh check.sh"`,
    });
    const manual = [
      "Write the manual in two parts",
      plan("part-1", "@bash echo one > 1.md\n@say Part one"),
      plan("part-2", "@bash echo two > 2.md\n@say Part two"),
      call("wait", { tasks: ["part-1", "part-2"] }),
      call("accept", { task: "part-1" }),
      call("accept", { task: "part-2" }),
      "@bash cat 1.md 2.md > manual.md",
      "@say The manual is whole.",
    ];
    const first = ["manual", "dear", "world", "rename", "caller"];
    const script = [
      plan("manual", manual.join("\n"), { agent: CLAUDE }),
      plan("index", "wc -l < manual.md > index", { after: "manual" }),
      plan("dear", "echo 'Hello, dear' > greeting"),
      plan("world", "echo 'Hello, world' > greeting"),
      plan("rename", "sed -i 's/greet(/welcome(/' lib.sh && sh check.sh"),
      plan("caller", "echo greet > main.use && sh check.sh"),
      call("wait", { tasks: [...first, "index"] }),
      call("diff", { task: "manual" }),
      call("accept", { task: "manual" }),
      "@say The plan is ready",
    ];
    const home = join(p.worktree("_builder"), ".lazy-task-sandbox");
    using builder = new AgentTerminal(p, ["builder", "--autonomous", "--agent", CLAUDE]);
    await builder.ready(CLAUDE);
    builder.paste(script.join("\n"));
    await builder.enterUntil("the plan", () => saidIn(home, CLAUDE).includes("The plan is ready"));
    expect(saidIn(home, CLAUDE, "tool")).toMatch(/b\/manual\.md[\s\S]*only a person can land manual on main/);
    expect(await builder.quit(CLAUDE)).toBe(0);
    const resting = Object.fromEntries(first.map((code) => [code, "blocked"]));
    expect(await states(p)).toEqual({ ...resting, "part-1": "complete", "part-2": "complete", index: "queued" });
    expect(p.git("log", "--format=%s")).toBe("Start");

    const queue = await p.refused("accept", ...first, "--resolve");
    expect(queue).toContain("world conflicts with main in 1 file");
    expect(queue).toContain("the pre_accept check failed (exit 1) on caller merged with main");
    await p.lazy("wait", "index", "world", "caller");
    await p.lazy("accept", "index", "world", "caller");

    const landed = ["manual", "dear", "rename", "index", "world", "caller"];
    expect(p.git("log", "--reverse", "--format=%s")).toBe(["Start", ...landed.map((code) => `Add ${code}`)].join("\n"));
    const files = ["manual.md", "index", "greeting", "main.use"].map((file) => p.git("show", `main:${file}`));
    expect(files).toEqual(["one\ntwo", "2", "Hello, dear world", "welcome"]);
    expect(await p.json("list")).toEqual([]);
    expect(await p.lazy("search", "The plan is ready")).toContain("builder");
    for (const commit of p.git("rev-list", "main").split("\n")) {
      p.git("checkout", "-q", commit);
      expect([commit, Bun.spawnSync(["sh", "check.sh"], { cwd: p.root, env: p.env }).exitCode]).toEqual([commit, 0]);
    }
  },
  600_000,
);
