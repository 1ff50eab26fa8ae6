import { expect, test } from "bun:test";
import { OPERATIONS } from "../../src/operations/table.ts";
import { mcpClient } from "../support/fleet.ts";
import { TestProject } from "../support/project.ts";
import { onEachRunner } from "../support/runners.ts";

/** Written out, so that giving a role one more tool is a decision that shows in review. */
const READING = ["compare", "conversation", "diff", "list", "search", "show"];
const STEERING = ["accept", "close", "comment", "reject", "resume", "start", "stop", "sync", "unblock"];
const SHARED = [...READING, ...STEERING, "create", "run", "wait"];
const TOOLS = {
  agent: [...SHARED, "commit", "progress", "raise", "status"],
  builder: [...SHARED, "attempts", "redo", "reopen", "stats"],
};

const inputFor = (name: string, task: string) =>
  name === "wait" ? { tasks: [task] } : { task, ...(/comment|unblock/.test(name) && { message: "touch changed" }) };

onEachRunner("every tool is refused to each role that must not have it", async (runner) => {
  await using p = new TestProject({ runner });
  await p.task("parent", "touch parent");
  await p.task("own", "touch own", "--parent", "parent");
  for (const [code, parent] of Object.entries({ stranger: "main", sibling: "parent", child: "own", grand: "child" }))
    await p.lazy("create", "--goal", "true", "--code", code, "--parent", parent);
  await using agent = await mcpClient(p, "shell", "own", "--", "lazy-agent", "mcp");
  await using builder = await mcpClient(p, "mcp");
  const state = async () => [
    (await p.json("list", "--all")).map(({ updatedAt, standing, ...rest }) => rest),
    p.git("show-ref"),
  ];
  const before = await state();

  for (const [role, client] of Object.entries({ agent, builder })) {
    const listed = await client.tools();
    expect(listed.map(({ name }) => name).sort()).toEqual(TOOLS[role].map((name) => `lazy_${name}`).sort());
    expect(JSON.stringify(listed)).not.toMatch(/checkout|approveFiles/);
    const others = Object.keys(OPERATIONS).filter((name) => !TOOLS[role].includes(name));
    expect(others).toEqual(expect.arrayContaining(["shell", "pair", "dashboard", "submission"]));
    for (const name of others)
      expect([name, await client.call(name, { task: "child" })]).toEqual([
        name,
        { isError: true, text: `the ${role} may not do this` },
      ]);
    expect(await client.call("constructor")).toEqual({ isError: true, text: "there is no tool lazy_constructor" });
  }

  for (const task of ["own", "parent", "sibling", "stranger", "grand"]) {
    for (const name of [...STEERING, "wait"]) {
      const refusal = { isError: true, text: `${task} is not one of your subtasks` };
      expect([name, await agent.call(name, inputFor(name, task))]).toEqual([name, refusal]);
    }
  }
  for (const name of ["create", "run"]) {
    for (const parent of ["main", "lazy/parent", "stranger", "child"])
      expect((await agent.call(name, { goal: "true", parent })).text).toContain("only subtasks of your own");
    expect((await agent.call(name, { goal: "true", agent: "codex" })).text).toContain("uses your agent");
  }
  expect((await agent.call("unblock", { task: "child", message: "x", agent: "codex" })).text).toContain(
    "keeps your agent",
  );
  expect((await builder.call("accept", { task: "parent" })).text).toContain("only a person can land parent on main");
  expect(await state()).toEqual(before);
  expect(await p.lazy("search", "changed", "--json")).toBe("[]\n");

  expect(await agent.call("comment", { task: "child", message: "Allowed" })).toMatchObject({ isError: false });
  expect(JSON.parse((await builder.call("diff", { task: "own" })).text).patch).toContain("diff --git a/own b/own");
});

test("any MCP client can plan, wait, review and give feedback, also across a restart of the daemon", async () => {
  await using p = new TestProject();
  await using builder = await mcpClient(p, "mcp");
  const ask = async (name, input) => JSON.parse((await builder.call(name, input)).text);
  await ask("run", { code: "t", prompt: "echo one > file" });
  await ask("wait", { tasks: ["t"] });
  await p.lazy("daemon", "restart");
  await ask("unblock", { task: "t", message: "echo two >> file; cat file" });
  expect((await ask("wait", { tasks: ["t"] })).tasks[0].turn.text).toBe("one\ntwo");
  expect((await ask("show", { task: "t" })).turns[0].agent).toBe("builder");
  expect(await builder.call("run", { promt: "typo" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("promt"),
  });
}, 120_000);
