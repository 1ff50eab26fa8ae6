import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { ROOT } from "../support/binary.ts";
import { DOCKER_HOST } from "../support/engine.ts";
import { onEachRunner } from "../support/runners.ts";
import { scratchDir } from "../support/scratch.ts";

onEachRunner("the demo fixes its bug, says where the agent ran, and cleans up", async (runner) => {
  const TMPDIR = scratchDir();
  const env = {
    PATH: process.env.PATH,
    TMPDIR,
    DOCKER_HOST: runner === "docker" ? DOCKER_HOST : `unix://${TMPDIR}/none`,
  };
  const demo = Bun.spawn([process.execPath, "tests/demo/demo.ts"], { cwd: ROOT, env, stderr: "ignore" });
  const output = await demo.stdout.text();
  expect(output).toContain(runner === "docker" ? "runs in a container" : "No Docker engine answers");
  expect(output).toMatch(/is 4, not 3[\s\S]*post_turn passed[\s\S]*Accepted fix into main[\s\S]*The test passes/);
  expect(await demo.exited).toBe(0);
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith("lazy-"))).toEqual([]);
});
