import { expect } from "bun:test";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { containerTest, docker } from "../support/engine.ts";
import { removeImagesAfterwards, tinyBase } from "../support/images.ts";
import { TestProject } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

const SLOW = 300_000;

async function projectWith(steps, settings = "") {
  const files = {
    "Dockerfile.lazy": `FROM ${await tinyBase()}\n${steps}\n`,
    "lazy.toml": `[docker]\ndockerfile = "Dockerfile.lazy"\n${settings}`,
    gate: "true",
  };
  const p = new TestProject({ runner: "docker", files });
  removeImagesAfterwards(p.project.id);
  return p;
}

const reply = (task) => task.turns.findLast(({ role }) => role === "agent").text.trim();

async function ask(p, script) {
  await p.lazy("unblock", "a", "-m", script, "--wait");
  return reply(await p.json("show", "a"));
}

containerTest(
  "a task's image is the project root's, and changes only between turns",
  async () => {
    const settings = `run_args = ["-e", "GIVEN=yes", "--pids-limit=99"]\n[checks]\nsetup = "echo x >> ~/setups"\npost_turn = "tsc"`;
    await using p = await projectWith("ENV FLAVOUR=first", settings);
    const task = await p.task("a", "sed -i s/first/agent/ Dockerfile.lazy; echo $FLAVOUR $GIVEN $(id -un)");
    expect(reply(task)).toBe("first yes user");
    expect(docker("inspect", "-f", "{{.HostConfig.PidsLimit}}", task.container)).toBe("99");
    expect(task.turns.flatMap(({ checks }) => checks).at(-1)).toMatchObject({
      status: "did-not-run",
      output: expect.stringContaining("no node"),
    });

    await p.attempt(["system", "build"], { cwd: task.worktree });
    expect(await ask(p, "touch ~/kept; echo $FLAVOUR $(cat ~/setups)")).toBe("first x");

    writeFiles(p.root, { "Dockerfile.lazy": `FROM ${await tinyBase()}\nENV FLAVOUR=second\n` });
    expect(await ask(p, "echo $FLAVOUR $(ls ~) $(cat ~/setups)")).toBe("second setups x");
  },
  SLOW,
);

containerTest(
  "upgrade rebuilds while a turn goes on, and leaves all as it was if it fails or is cancelled",
  async () => {
    await using p = await projectWith("COPY gate /\nRUN . /gate && cat /proc/sys/kernel/random/uuid > /stamp");
    await p.lazy("run", "cat /stamp; touch up; until [ -e go ]; do sleep 0.05; done", "--code", "a");
    await p.untilFile("a", "up");
    const state = async () => ({
      images: docker(
        "images",
        "--format",
        "{{.Repository}}:{{.Tag}} {{.ID}}",
        "--filter",
        `label=lazy.image.project=${p.project.id}`,
      )
        .split("\n")
        .sort(),
      daemon: (await p.json("daemon", "status")).pid,
    });
    const before = await state();

    writeFiles(p.root, { gate: "false" });
    expect(await p.refused("upgrade")).toContain("failed to build");
    writeFiles(p.root, { gate: "echo waiting; sleep 600" });
    const cancelled = p.spawn(["upgrade"]);
    let said = "";
    for await (const chunk of cancelled.stderr) {
      said += Buffer.from(chunk);
      if (said.endsWith("  waiting\n")) cancelled.kill("SIGINT");
    }
    expect([await cancelled.exited, said]).toEqual([1, expect.stringContaining("Nothing was changed.")]);
    expect(await state()).toEqual(before);

    writeFiles(p.root, { gate: "true" });
    const agent = join(p.lazyHome, "agents", readdirSync(join(p.lazyHome, "agents"))[0], "lazy-agent");
    rmSync(agent);
    writeFileSync(agent, "not lazy");
    const upgraded = await p.json("upgrade");
    expect(upgraded).toMatchObject({ agent, backup: expect.stringContaining("backups/store-") });
    expect(upgraded.daemon).not.toBe(before.daemon);
    writeFileSync(join(p.worktree("a"), "go"), "");
    await p.lazy("wait", "a");
    const oldStamp = reply(await p.json("show", "a"));
    const newStamp = await ask(p, "cat /stamp");
    expect([oldStamp.length, newStamp.length]).toEqual([36, 36]);
    expect(newStamp).not.toBe(oldStamp);
  },
  SLOW,
);
