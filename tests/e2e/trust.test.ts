import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AgentTerminal } from "../support/agent-terminal.ts";
import { containerTest } from "../support/engine.ts";
import { TestProject } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

const TIMEOUT = 120_000;
const HOLD = "touch held; until [ -e go ]; do sleep 0.05; done";

test(
  "a check that nobody agreed to is not run by a daemon that takes up a turn",
  async () => {
    await using p = new TestProject();
    await p.lazy("run", "--code", "t", HOLD);
    await p.untilFile("t", "held");
    writeFiles(p.root, { "lazy.toml": `[checks]\npost_turn = "touch ${p.dir}/ran"` });
    await p.lazy("daemon", "restart");
    writeFiles(p.worktree("t"), { go: "" });
    await p.lazy("wait", "t");
    expect(existsSync(join(p.dir, "ran"))).toBe(false);
  },
  TIMEOUT,
);

containerTest(
  "an open shell does not keep a turn on the host once the settings ask for a container",
  async () => {
    await using p = new TestProject();
    await p.task("t", "true");
    const shell = p.spawn(["shell", "t", "--", "sh", "-c", HOLD]);
    await p.untilFile("t", "held");
    p.configure({ runner: "docker" });
    const { stdout, stderr } = await p.attempt(["unblock", "t", "--wait", "-m", `touch ${p.dir}/ran`]);
    writeFiles(p.worktree("t"), { go: "" });
    await shell.exited;
    expect(existsSync(join(p.dir, "ran"))).toBe(false);
    expect(stdout + stderr).toContain("somebody is in its shell");
  },
  TIMEOUT,
);

test(
  "a link in the place of the sandbox home never lands",
  async () => {
    await using p = new TestProject();
    const swap = `rm -r .lazy-task-sandbox; ln -s ${p.dir}/elsewhere .lazy-task-sandbox`;
    await p.task("left", `${swap}; echo one > a`);
    await p.lazy("accept", "left");
    expect(p.git("ls-files")).toBe("README.md\na");
    await p.task("added", `${swap}; git add -f .lazy-task-sandbox; git commit -qm Link`);
    expect(await p.refused("accept", "added")).toContain("belong to its sandbox");
  },
  TIMEOUT,
);

test(
  "the builder's home is not reached through a link that the repository brings",
  async () => {
    await using p = new TestProject({ agent: "claude-code" });
    const [elsewhere, bin] = [join(p.dir, "elsewhere"), join(p.dir, "bin")];
    for (const dir of [elsewhere, bin]) mkdirSync(dir);
    symlinkSync(Bun.which("true"), join(bin, "claude"));
    symlinkSync(elsewhere, join(p.root, ".lazy-task-sandbox"));
    p.git("add", "-A");
    p.git("commit", "-qm", "Link");
    using builder = new AgentTerminal(p, ["builder"], { env: { PATH: `${bin}:${p.env.PATH}` } });
    expect(await builder.child.exited).toBe(0);
    expect(readdirSync(elsewhere)).toEqual([]);
  },
  TIMEOUT,
);

containerTest(
  "a container that the repository has a say in does not run while the host writes its files",
  async () => {
    await using p = new TestProject({ runner: "docker", files: { "lazy.toml": '[docker]\nrun_args = ["-e", "A=b"]' } });
    const containers = (state) => `docker ps -aq -f status=${state} -f label=lazy.project=${p.project.id}`;
    const look = `until [ -n "$(${containers("created")}; ${containers("running")})" ]; do sleep 0.1; done; sleep 1; ${containers("running")} > ${p.dir}/running`;
    const script = `#!/bin/sh\ncase "$*" in *"read-tree --reset -u"*) ${look};; esac\nexec ${Bun.which("git")} "$@"`;
    mkdirSync(join(p.dir, "bin"));
    writeFileSync(join(p.dir, "bin/git"), script, { mode: 0o755 });
    p.env.PATH = `${p.dir}/bin:${p.env.PATH}`;
    await p.task("t", "true");
    expect(readFileSync(join(p.dir, "running"), "utf8")).toBe("");
  },
  TIMEOUT,
);
