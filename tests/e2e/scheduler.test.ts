import { expect, test } from "bun:test";
import { containerTest, docker } from "../support/engine.ts";
import { Gates, replies, states, tool } from "../support/fleet.ts";
import { TestProject, until } from "../support/project.ts";

const SLOW = 180_000;

test(
  "a free slot goes to whoever holds fewest, and then to the longest wait",
  async () => {
    await using p = new TestProject({ config: "[limits]\nmax_concurrent = 2" });
    const gates = new Gates(p);
    await p.lazy("run", gates.at("x"), "--code", "x", "--attempts", "4");
    for (const code of ["b", "c"]) await p.lazy("run", gates.at(code), "--code", code);
    expect(await p.json("show", "b")).toMatchObject({ status: "queued", reason: "waits for a free slot" });
    const working = async () => Object.entries(await states(p)).flatMap(([code, is]) => (is === "working" ? code : []));
    expect(await working()).toEqual(["x-1", "x-2"]);
    await p.lazy("stop", "x-1");
    expect(await working()).toEqual(["x-2", "b"]);
    await p.lazy("stop", "x-2");
    expect(await working()).toEqual(["x-3", "b"]);
    await gates.open("b");
    await gates.reached("c");
    expect(await working()).toEqual(["x-3", "c"]);
  },
  SLOW,
);

test(
  "a waiting parent lends its slot to its subtask, and has it back before anybody else",
  async () => {
    await using p = new TestProject({ config: "[limits]\nmax_concurrent = 1" });
    const gates = new Gates(p);
    const script = [
      tool("run", { code: "child", prompt: gates.at("child") }),
      tool("run", { code: "later", prompt: "true", after: "child" }),
      tool("wait", { tasks: ["child", "later"] }),
      gates.at("parent"),
    ];
    await p.lazy("run", script.join("\n"), "--code", "parent", "--goal", "Plan");
    await gates.reached("child");
    await p.lazy("run", "true", "--code", "other");
    await gates.open("child");
    // The wait ends although `later` is queued: only the parent's own accept could start it.
    await gates.reached("parent");
    expect(await states(p)).toEqual({ parent: "working", child: "blocked", later: "queued", other: "queued" });
    await gates.open("parent");
    await p.lazy("wait", "parent", "other");
    expect(JSON.parse((await replies(p, "parent"))[2].text).timedOut).toBe(false);
  },
  SLOW,
);

test(
  "--after starts from the updated target, refuses cycles and reports an abandoned prerequisite",
  async () => {
    await using p = new TestProject();
    await p.task("first", "echo 1 > first");
    expect(await p.lazy("run", "cat first", "--code", "second", "--after", "first")).toContain("waits for first");
    // Subtasks of a task that waits must not fix its start too early, and then make its branch at once.
    await p.lazy("create", "--goal", "Epic", "--code", "epic", "--after", "first");
    for (const code of ["a", "b"]) await p.lazy("run", `cp first ${code}`, "--code", code, "--parent", "epic");
    expect(await p.json("show", "a")).toMatchObject({ status: "queued", reason: "waits for first to be accepted" });
    expect(await p.refused("run", "true", "--parent", "first", "--after", "second")).toContain("would make a cycle");
    expect(await p.refused("run", "true", "--parent", "epic", "--after", "epic")).toContain("would make a cycle");

    await p.lazy("accept", "first");
    expect((await p.json("wait", "second", "a", "b"))[0].turn.text).toBe("1");
    await p.lazy("accept", "a", "b", "epic");
    expect(p.git("ls-files")).toBe("README.md\na\nb\nfirst");
    expect(p.git("log", "--format=%s", "-1")).toBe("Epic");

    await p.lazy("run", "echo went on", "--code", "third", "--after", "second");
    await p.lazy("close", "second");
    expect(await p.refused("wait", "third")).toContain("it waited for second, which was abandoned");
    expect(await p.refused("run", "true", "--after", "second")).toContain("will never be accepted");
    expect(await p.lazy("resume", "third", "--wait")).toContain("went on");
  },
  SLOW,
);

containerTest(
  "an idle container stops unless it serves something, and comes back as it was",
  async () => {
    await using p = new TestProject({ runner: "docker", config: "[limits]\nidle_minutes = 0.01" });
    const serving = await p.task("serving", "true");
    await p.lazy("shell", "serving", "--", "sh", "-c", "setsid sleep 600 >/dev/null 2>&1 </dev/null &");
    const idle = await p.task("idle", "echo kept > /var/tmp/installed");
    const isRunning = ({ container }) => docker("inspect", "-f", "{{.State.Running}}", container) === "true";
    await until("the idle container to stop", () => Bun.sleep(200).then(() => !isRunning(idle)));
    expect(isRunning(serving)).toBe(true);
    expect((await p.json("unblock", "idle", "-m", "cat /var/tmp/installed", "--wait")).turn.text).toBe("kept");
  },
  SLOW,
);
