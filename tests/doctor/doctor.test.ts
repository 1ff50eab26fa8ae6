import { describe, expect, test } from "bun:test";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { runCheck } from "../../src/doctor/doctor.ts";
import { storePath } from "../../src/store/store.ts";
import { containerTest, docker } from "../support/engine.ts";
import { removeImagesAfterwards, tinyBase } from "../support/images.ts";
import { TestProject } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

const SLOW = 300_000;

/** The checks by name, after making sure that `ok` and the exit code agree with them. */
async function doctor(p, flags = [], options = {}) {
  const { stdout, code } = await p.attempt(["doctor", "--json", ...flags], options);
  const { ok, checks } = JSON.parse(stdout);
  expect([ok, code]).toEqual(checks.some(({ status }) => status === "error") ? [false, 1] : [true, 0]);
  for (const { status, fix } of checks) expect(Boolean(fix)).toBe(status !== "ok");
  const problems = checks.filter(({ status }) => status !== "ok").map(({ name, status }) => `${name}: ${status}`);
  return {
    problems: problems.filter((line) => !line.startsWith("disk")),
    ...Object.fromEntries(checks.map((check) => [check.name, check])),
  };
}

describe("doctor", () => {
  test(
    "needs no repository or credential, and changes nothing",
    async () => {
      await using p = new TestProject({ agent: "claude-code", env: { ANTHROPIC_API_KEY: "", ANTHROPIC_BASE_URL: "" } });
      const files = () => readdirSync(p.dir, { recursive: true }).sort();
      const before = files();
      expect((await doctor(p, [], { cwd: p.home })).problems).toEqual(["repository: warning", "credentials: warning"]);
      const text = await p.lazy("doctor");
      expect(text).toMatch(/^warning +credentials +no Anthropic credential was found\n +With a Claude subscription/m);
      expect(files()).toEqual(before);
    },
    SLOW,
  );

  test(
    "reports git that is old or missing, and settings that are wrong or untrusted",
    async () => {
      await using p = new TestProject();
      writeFiles(p.dir, { "bin/git": "#!/bin/sh\necho git version 2.30.1\n" });
      chmodSync(join(p.dir, "bin/git"), 0o755);
      expect((await doctor(p, [], { env: { PATH: join(p.dir, "bin") } })).git.detail).toBe(
        "git version 2.30.1 is too old",
      );
      expect((await doctor(p, [], { env: { PATH: p.home } })).git.detail).toBe("git is not installed");
      const noEngine = { env: { DOCKER_HOST: `unix://${p.dir}/none.sock` } };
      writeFiles(p.root, { "lazy.toml": "[docker]\ndockerfil = 'x'\n" });
      expect((await doctor(p, [], noEngine)).settings).toMatchObject({
        status: "error",
        detail: expect.stringContaining("line 2"),
      });
      writeFiles(p.root, { "lazy.toml": "[docker]\nrun_args = ['--privileged']\n" });
      expect((await doctor(p, [], noEngine)).settings.fix).toContain("lazy trust");
    },
    SLOW,
  );

  test(
    "and a launch both say that Docker is not running",
    async () => {
      await using p = new TestProject({ runner: "docker" });
      p.env.DOCKER_HOST = `unix://${p.dir}/none.sock`;
      const report = await doctor(p);
      expect(report.problems).toEqual(["engine: error"]);
      expect(report.engine.fix).toContain("Start Docker Desktop");
      expect(await p.refused("run", "true", "--wait")).toContain("Docker is not running");
    },
    SLOW,
  );

  test(
    "does not hang on an engine that is silent",
    async () => {
      await using p = new TestProject({ runner: "docker" });
      const silent = createServer(() => {}).listen(join(p.dir, "silent.sock"));
      const report = await doctor(p, [], { env: { DOCKER_HOST: `unix://${p.dir}/silent.sock` } }).finally(() =>
        silent.close(),
      );
      expect(report.problems).toEqual(["engine: error"]);
      expect(report.engine.detail).toContain("silent for 5 s");
    },
    SLOW,
  );

  test("gives up on a check that hangs", async () => {
    const outcome = await runCheck({ name: "slow", limitMs: 10, run: () => new Promise(() => {}) }, {});
    expect(outcome).toMatchObject({ status: "error", detail: "the slow check did not finish in 0.01 s" });
  });

  test(
    "finds a damaged agent, a stray folder and a damaged store, and repairs only what loses nothing",
    async () => {
      await using p = new TestProject();
      await p.task("a", "true");
      expect(await doctor(p)).toMatchObject({
        problems: [],
        daemon: { detail: expect.stringContaining("running as") },
      });

      const agent = join(p.lazyHome, "agents", readdirSync(join(p.lazyHome, "agents"))[0], "lazy-agent");
      const replace = (content) => {
        rmSync(agent);
        writeFileSync(agent, content, { mode: 0o755 });
      };
      const header = Buffer.from(readFileSync(agent).subarray(0, 64));
      replace(header);
      expect((await doctor(p))["agent-binary"].detail).toContain("is not the agent of lazy");
      header[18] = process.arch === "x64" ? 183 : 62;
      replace(header);
      expect((await doctor(p))["agent-binary"].detail).toMatch(/is for linux-\w+, not/);
      replace("#!/bin/sh\necho this is only a script\n");
      mkdirSync(p.worktree("stray"));
      writeFiles(p.lazyHome, { "agents/older-linux-x64/lazy-agent": "" });
      utimesSync(join(p.lazyHome, "agents/older-linux-x64"), 0, 0);
      const report = await doctor(p);
      expect(report.problems).toEqual(["agent-binary: error", "old-agents: warning", "worktrees: warning"]);
      expect(report["agent-binary"].detail).toContain("is not a compiled lazy agent");
      expect((await doctor(p, ["--fix"])).problems).toEqual(["worktrees: warning"]);
      expect(existsSync(p.worktree("stray"))).toBe(true);

      await p.lazy("upgrade");
      await p.lazy("daemon", "stop");
      const path = storePath(p.project);
      for (const suffix of ["-wal", "-shm"]) rmSync(path + suffix, { force: true });
      writeFileSync(path, "not a database, whatever else it may be".repeat(20));
      const { store } = await doctor(p, ["--fix"]);
      expect(store.status).toBe("error");
      writeFileSync(path, readFileSync(/copy (\S+) in its place/.exec(store.fix)[1]));
      expect(await p.json("list")).toMatchObject([{ code: "a" }]);
    },
    SLOW,
  );

  containerTest(
    "follows an image from not built through failed to replaced, and clears up",
    async () => {
      const base = `FROM ${await tinyBase()}\n`;
      const files = { "Dockerfile.lazy": `${base}RUN echo no such package; false\n` };
      await using p = new TestProject({ runner: "docker", files, docker: 'dockerfile = "Dockerfile.lazy"' });
      removeImagesAfterwards(p.project.id);
      expect((await doctor(p)).image).toMatchObject({
        status: "warning",
        detail: expect.stringContaining("not built yet"),
      });

      const failure = /failed to build at \[2\/2\] RUN echo no such package; false[\s│]+no such package/;
      expect(await p.refused("run", "true", "--code", "a", "--wait")).toMatch(failure);
      expect((await doctor(p)).image).toMatchObject({ status: "error", detail: expect.stringMatching(failure) });

      writeFiles(p.root, { "Dockerfile.lazy": base });
      const first = await p.json("system", "build");
      await p.lazy("close", "a");
      writeFiles(p.root, { "Dockerfile.lazy": `${base}ENV NEWER=1\n` });
      const { probe } = await doctor(p, ["--probe"]);
      expect(probe).toMatchObject({
        status: "ok",
        detail: expect.stringMatching(/runs git version .*, \d+ lazy_\* tools/),
      });

      docker(
        "create",
        "--label",
        `lazy.project=${p.project.id}`,
        "--label",
        "lazy.task=gone",
        await tinyBase(),
        "true",
      );
      const report = await doctor(p);
      expect(report).toMatchObject({ image: { status: "ok" }, containers: { status: "warning" } });
      expect(report["old-images"].detail).toContain(first.name);
      await doctor(p, ["--fix"]);
      expect([p.containers(), docker("images", "-q", first.name)]).toEqual([[], ""]);
      expect((await doctor(p)).image.status).toBe("ok");
    },
    SLOW,
  );
});
