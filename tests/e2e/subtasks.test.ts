import { expect, test } from "bun:test";
import { Gates, mcpClient, replies, states, tool } from "../support/fleet.ts";
import { TestProject } from "../support/project.ts";

const SLOW = 180_000;

test(
  "an agent hands out a subtask, gives it feedback and accepts it while it is itself at work",
  async () => {
    const config = '[agents.other]\nharness = "command"\ncommand = ["sh", "-e"]';
    await using p = new TestProject({ config });
    const script = [
      "echo base > base; git add base; git commit -qm Base; echo draft > draft",
      tool("create", { code: "child", goal: "Copy it", prompt: "cp base copy" }),
      tool("start", { task: "child" }),
      tool("wait", { tasks: ["child"] }),
      tool("unblock", { task: "child", message: "echo more >> copy" }),
      tool("wait", { tasks: ["child"] }),
      "echo meanwhile > meanwhile; git add meanwhile; git commit -qm Meanwhile",
      tool("accept", { task: "child" }),
      'cat copy > seen; test "$(git status --porcelain | xargs)" = "?? draft ?? seen"',
    ];
    const parent = await p.task("parent", script.join("\n"), "--goal", "All of it", "--agent", "other", "--model", "m");
    expect((await replies(p, "parent")).map(({ isError }) => isError)).toEqual(Array(6).fill(false));
    expect(parent.children).toMatchObject([{ status: "complete", agent: "other", model: "m", target: "lazy/parent" }]);
    expect(p.git("log", "--format=%s", "lazy/parent")).toBe("Save uncommitted work\nCopy it\nMeanwhile\nBase\nStart");
    await p.lazy("accept", "parent");
    expect(p.git("ls-files")).toBe("README.md\nbase\ncopy\ndraft\nmeanwhile\nseen");
    expect(p.git("show", "main:seen")).toBe("base\nmore");
  },
  SLOW,
);

test(
  "depth, count and turns without a person have limits, which closing a subtask does not lift",
  async () => {
    await using p = new TestProject({ config: "[limits]\nmax_depth = 2\nmax_children = 2\nmax_unattended_turns = 1" });
    const deeper = tool("create", { goal: "Too deep" });
    const again = [tool("unblock", { task: "child", message: "true" }), tool("wait", { tasks: ["child"] })];
    const script = [
      tool("run", {
        code: "child",
        goal: "Child",
        prompt: tool("create", { code: "grand", goal: "G", prompt: deeper }),
      }),
      tool("wait", { tasks: ["child"] }),
      ...again,
      tool("unblock", { task: "child", message: "true again" }),
      tool("sync", { task: "child" }),
      tool("close", { task: "child" }),
      tool("start", { task: "grand" }),
      tool("wait", { tasks: ["grand"] }),
      ...["one", "two", "three"].map((goal) => `printf '%s\\n' "$(${tool("create", { goal })})" &`),
      "wait",
    ];
    await p.task("root", script.join("\n"), "--goal", "Root");
    const refusals = (await replies(p, "root")).filter(({ isError }) => isError);
    expect(refusals.map(({ text }) => /max_\w+/.exec(text)?.[0] ?? text)).toEqual([
      ...["max_unattended_turns", "max_unattended_turns"],
      ...["max_children", "max_children"],
    ]);
    expect((await replies(p, "grand"))[0].text).toContain("max_depth");
    expect(await p.json("list", "--all")).toHaveLength(4);
  },
  SLOW,
);

test(
  "the subtasks of a parent that ends move to its target, with their own work and no more",
  async () => {
    await using p = new TestProject({ files: { shared: "1\n" } });
    const gates = new Gates(p);
    await Promise.all([p.task("kept", "echo 2 > shared"), p.task("dropped", "echo no > unwanted")]);
    await Promise.all([
      p.task("resting", "echo 3 > shared", "--parent", "kept"),
      p.task("orphan", "echo yes > wanted", "--parent", "dropped"),
      p.lazy("run", `${gates.at("busy")}; echo yes > busy`, "--code", "busy", "--parent", "dropped"),
      p.lazy("create", "--goal", "ls > listing", "--code", "unstarted", "--parent", "dropped"),
      gates.reached("busy"),
    ]);
    expect(await p.refused("redo", "kept")).toContain("resting builds on the work of kept");
    expect((await p.attempt(["accept", "kept"])).stderr).toContain("Its open subtasks now land on main: resting.");
    await p.lazy("reject", "dropped");
    await gates.open("busy");
    await p.lazy("start", "unstarted");
    await p.lazy("wait", "busy", "unstarted");

    expect((await p.json("diff", "orphan")).files.map(({ path }) => path)).toEqual(["wanted"]);
    expect(await p.refused("accept", "orphan", "--merge")).toContain("those of a parent that has ended");
    await p.lazy("sync", "busy");
    expect((await p.json("diff", "busy")).files.map(({ path }) => path)).toEqual(["busy"]);
    await p.lazy("accept", "resting", "orphan", "busy", "unstarted");
    expect(p.git("ls-files")).toBe("busy\nlisting\nshared\nwanted");
    expect([p.git("show", "main:shared"), p.git("show", "main:listing")]).toEqual(["3", "listing\nshared"]);
  },
  SLOW,
);

test(
  "a parent that is accepted during a subtask's accept takes it along, and one ahead of it keeps the builder off main",
  async () => {
    await using p = new TestProject();
    const gates = new Gates(p);
    await p.task("parent", "echo p > p");
    await Promise.all(["early", "late"].map((code) => p.task(code, `echo > ${code}`, "--parent", "parent")));
    p.configure({ config: `[checks]\npre_accept = '${gates.at("check")}'` });
    await using builder = await mcpClient(p, "mcp");

    const early = builder.call("accept", { task: "early" });
    await gates.reached("check");
    const parent = p.spawn(["accept", "parent"]);
    const { value: said } = await parent.stderr.getReader().read();
    expect(Buffer.from(said).toString()).toContain("Waiting for a subtask that is landing on parent");
    await gates.open("check");
    expect((await early).isError).toBe(false);
    await gates.reached("check");
    const late = builder.call("accept", { task: "late" });
    await builder.call("list");
    await gates.open("check");
    expect(await parent.exited).toBe(0);
    expect(await late).toMatchObject({ isError: true, text: expect.stringMatching(/has ended|only a person/) });
    expect(p.git("ls-files")).toBe("README.md\nearly\np");
    expect(await states(p)).toEqual({ parent: "complete", early: "complete", late: "blocked" });
  },
  SLOW,
);

test(
  "closing a parent whose agent is in the middle of an accept ends both",
  async () => {
    await using p = new TestProject();
    const gates = new Gates(p);
    p.configure({ config: `[checks]\npre_accept = '${gates.at("check")}'` });
    const script = [
      tool("run", { code: "child", prompt: "echo > child" }),
      tool("wait", { tasks: ["child"] }),
      tool("accept", { task: "child" }),
    ];
    await p.lazy("run", script.join("\n"), "--code", "parent", "--goal", "Plan");
    await gates.reached("check");
    await p.lazy("close", "parent");
    expect(await p.json("list")).toMatchObject([{ code: "child", status: "blocked", target: "main", parent: null }]);
  },
  SLOW,
);
