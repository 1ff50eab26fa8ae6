import { expect, test } from "bun:test";
import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { LAZY } from "../support/binary.ts";
import { containerTest, docker } from "../support/engine.ts";
import { daemonPid, engineRelay, gate, killDaemon, open, reached, rows, untilStatus } from "../support/faults.ts";
import { MODEL_KEY, TestProject, until } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import { serve } from "../support/servers.ts";

const SLOW = 300_000;
const NO_KEY = { env: { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined } };

const outcomes = (p) => rows(p, "SELECT outcome FROM turns WHERE kind = 'turn' ORDER BY id").map((row) => row.outcome);
const events = (p) => rows(p, "SELECT data FROM events ORDER BY id").map(({ data }) => JSON.parse(data));
const untilProgress = (p, text) => until(text, () => rows(p, `SELECT 1 FROM tasks WHERE progress LIKE '%${text}%'`)[0]);

containerTest(
  "a turn of Claude Code outlives a killed, a replaced and a stopped daemon, nothing happens twice, and its session outlives the container",
  async () => {
    await using p = new TestProject({ runner: "docker", agent: "claude-code" });
    let stall = Promise.withResolvers();
    // The first answer breaks off in the middle of its stream.
    const model = serve(async (request) => {
      const answer = await fetch(new URL(new URL(request.url).pathname, p.model.url), request);
      if (!stall || !answer.ok) return answer;
      const start = (await answer.text()).split("event: content_block_stop")[0];
      setTimeout(stall.resolve, 100);
      stall = undefined;
      return new Response(new ReadableStream({ start: (out) => out.enqueue(start) }), answer);
    });
    p.env.ANTHROPIC_BASE_URL = model.url;
    const stalled = stall.promise;
    const steps = ["one", "two", "three"].flatMap((name) => [
      `@bash echo ${name} >> steps.txt; ${gate(name)}`,
      `@tool lazy_raise {"question":"${name}?"}`,
    ]);
    await p.lazy("run", ["Count", ...steps, "@say Counted."].join("\n"), "--code", "count");
    await stalled;
    await killDaemon(p);

    // No command brings the key again: the daemon's parent has it.
    await reached(p, "count", "one");
    process.kill(await daemonPid(p), "SIGKILL");
    await open(p, "count", "one");
    await reached(p, "count", "two");

    const newer = join(p.dir, "lazy");
    copyFileSync(LAZY, newer);
    await Bun.$`${newer} daemon restart`
      .cwd(p.root)
      .env({ ...p.env, ...NO_KEY.env })
      .quiet();
    await open(p, "count", "two");
    await reached(p, "count", "three");

    await p.lazy("daemon", "stop");
    await open(p, "count", "three");
    await p.attempt(["daemon", "start"], NO_KEY);
    await untilProgress(p, "waits for a credential");
    await p.lazy("wait", "count");

    const task = await p.json("show", "count");
    expect([outcomes(p), task.turns.at(-1).text]).toEqual([["done"], "Counted."]);
    expect(p.git("show", "lazy/count:steps.txt")).toBe("one\ntwo\nthree");
    expect(task.questions.map((question) => question.text ?? question)).toEqual(["one?", "two?", "three?"]);
    const calls = events(p).filter(({ type }) => type === "tool-call");
    expect(calls.map(({ name }) => name)).toEqual(["Bash", "lazy_raise", "Bash", "lazy_raise", "Bash", "lazy_raise"]);
    expect(model.seen.every(({ headers }) => headers["x-api-key"] === MODEL_KEY)).toBe(true);

    await p.lazy("unblock", "count", "-m", `Again\n@bash ${gate("four")}\n@history`);
    await reached(p, "count", "four");
    docker("kill", task.container);
    await until("the turn after it", () => outcomes(p)[2] === "done");
    const resumed = await p.json("show", "count");
    expect([outcomes(p)[1], resumed.session]).toEqual(["interrupted", task.session]);
    expect(resumed.turns.at(-1).text).toBe("history: 3");
  },
  SLOW,
);

containerTest(
  "a dead machine or container interrupts a task, which keeps its work and resumes a bounded number of times (T1, T2)",
  async () => {
    await using p = new TestProject({ runner: "docker", config: "[limits]\nauto_resumes = 1" });
    const prompt = `echo x >> runs; git add runs; git commit -qm Run; echo edit > edit; ${gate("$(wc -l < runs)")}`;
    await p.lazy("run", prompt, "--code", "a");
    await reached(p, "a", "1");
    const { container } = await p.json("show", "a");
    expect(docker("inspect", "-f", "{{.HostConfig.PidsLimit}}", container)).toBe("4096");

    const daemon = await daemonPid(p);
    const keeper = Number(await Bun.$`ps -o ppid= -p ${daemon}`.text());
    for (const pid of [keeper, daemon]) process.kill(pid, "SIGKILL");
    docker("kill", container);
    await p.lazy("list");
    await reached(p, "a", "2");
    expect(p.git("log", "--format=%s", "main..lazy/a")).toBe("Run");

    docker("rm", "-f", container);
    await until("the second end", () => outcomes(p)[1] === "interrupted");
    expect(await untilStatus(p, "a", "interrupted")).toMatchObject({ retryAt: null });
    expect([outcomes(p), p.git("log", "--format=%s", "main..lazy/a")]).toEqual([
      ["interrupted", "interrupted"],
      "Run\nRun",
    ]);
    expect(await p.lazy("diff", "a")).toContain("+edit");

    await open(p, "a", "3");
    await p.lazy("resume", "a");
    await p.lazy("wait", "a");
    expect(rows(p, "SELECT text FROM turns WHERE role = 'human'")).toEqual([{ text: prompt }]);
    expect(p.git("show", "lazy/a:runs", "lazy/a:edit")).toBe("x\nx\nx\nedit");
  },
  SLOW,
);

containerTest(
  "an engine that does not answer ends no turn, a stop holds meanwhile, and a container that no task owns goes",
  async () => {
    await using p = new TestProject({ runner: "docker" });
    using engine = engineRelay(join(p.dir, "engine.sock"));
    const real = p.env.DOCKER_HOST;
    await p.attempt(["daemon", "start"], { env: { DOCKER_HOST: engine.host } });
    await p.lazy("run", `echo before; ${gate("a")}; echo after`, "--code", "a");
    await p.lazy("run", `trap 'touch ended; exit' TERM; ${gate("b")}`, "--code", "b");
    await Promise.all([reached(p, "a", "a"), reached(p, "b", "b")]);
    const { container } = await p.json("show", "a");
    const image = docker("inspect", "-f", "{{.Image}}", container);
    const orphan = docker(
      "create",
      "-l",
      `lazy.project=${p.project.id}`,
      "-l",
      "lazy.task=000000000000",
      image,
      "true",
    );

    engine.away();
    await untilProgress(p, "Docker is not running");
    await open(p, "a", "a");
    await p.lazy("stop", "b");
    expect((await p.json("show", "a")).status).toBe("working");
    engine.back();
    await p.lazy("wait", "a");
    expect((await p.json("show", "a")).turns.at(-1).text).toBe("before\nafter");
    await p.untilFile("b", "ended");

    await p.attempt(["daemon", "restart"], { env: { DOCKER_HOST: real } });
    await until("the orphan to go", () => !p.containers().some((id) => orphan.startsWith(id)));
    expect([outcomes(p), p.containers().length]).toEqual([["done", "stopped"], 2]);
    expect(await untilStatus(p, "b", "interrupted")).toMatchObject({ retryAt: null });
  },
  SLOW,
);

/** Kills the process named in `victim` when it starts its nth git command that writes, and lets that command run on. */
const tripwire = (dir) => `
if [ "$PPID" = "$(cat ${dir}/victim 2>/dev/null)" ]; then
  case " $* " in *" update-ref "* | *" read-tree "* | *" commit-tree "*)
    left=$(($(cat ${dir}/left) - 1)); echo $left > ${dir}/left
    [ $left = 0 ] && rm ${dir}/victim && kill -9 $PPID
  esac
fi`;

/** Has lazy's every git command run a piece of shell first. */
async function wrapGit(p, script) {
  await Bun.write(join(p.dir, "bin/git"), `#!/bin/sh\n${script}\nexec ${Bun.which("git")} "$@"\n`);
  await Bun.$`chmod +x ${p.dir}/bin/git`;
  p.env.PATH = `${p.dir}/bin:${p.env.PATH}`;
}

test(
  "start, sync, accept and close are finished or undone after a crash at each of their writes (L5)",
  async () => {
    await using p = new TestProject();
    await wrapGit(p, tripwire(p.dir));
    await p.lazy("daemon", "start");
    const settled = () =>
      until("no step under way", () => rows(p, "SELECT 1 FROM tasks WHERE intent NOT NULL").length === 0);
    const crashes = { run: 0, sync: 0, accept: 0, close: 0 };
    /** Runs a command with the tripwire set, and again if that went off. */
    const crashAt = async (step, ...args) => {
      writeFiles(p.dir, { left: `${step}`, victim: `${await daemonPid(p)}` });
      const { code } = await p.attempt(args);
      const crashed = !existsSync(join(p.dir, "victim"));
      rmSync(join(p.dir, "victim"), { force: true });
      crashes[args[0]] += Number(crashed);
      await settled();
      return { crashed, failed: code !== 0 };
    };

    for (let step = 1, anyCrash = true; anyCrash; step++) {
      const [code, other] = [`t${step}`, `closed${step}`];
      const before = Object.values(crashes).join();
      await crashAt(step, "run", `echo ${code} > ${code}`, "--code", code, "--goal", `Add ${code}`, "--wait");
      await untilStatus(p, code, "blocked");

      p.commit({ [`main${step}`]: "" });
      if ((await crashAt(step, "sync", code)).failed) await p.lazy("sync", code);
      expect(p.git("rev-list", "--merges", "--count", `main..lazy/${code}`)).toBe("1");
      expect(p.git("-C", p.worktree(code), "status", "--porcelain")).toBe("");

      await crashAt(step, "accept", code);
      const landings = () =>
        p
          .git("log", "--format=%s")
          .split("\n")
          .filter((subject) => subject === `Add ${code}`).length;
      expect([(await p.json("show", code)).status, landings()]).toBeOneOf([
        ["blocked", 0],
        ["complete", 1],
      ]);
      expect(p.git("status", "--porcelain")).toBe("");
      await p.lazy("accept", code);
      expect([landings(), readFileSync(join(p.root, code), "utf8")]).toEqual([1, `${code}\n`]);

      await p.task(other, "true");
      writeFiles(p.worktree(other), { edit: "kept" });
      await crashAt(step, "close", other);
      const { saved } = await untilStatus(p, other, "abandoned");
      expect([p.git("show", `${saved}:edit`), existsSync(p.worktree(other))]).toEqual(["kept", false]);
      anyCrash = Object.values(crashes).join() !== before;
    }
    expect(Math.min(...Object.values(crashes))).toBeGreaterThan(1);
    expect(p.git("fsck", "--no-dangling")).toBe("");
  },
  SLOW,
);

test(
  "a sync that conflicts reaches the agent though the daemon dies as the merge begins",
  async () => {
    await using p = new TestProject();
    const trap = `case " $* " in *" --no-commit "*) kill -9 $(cat ${p.dir}/victim); rm ${p.dir}/victim; esac`;
    await wrapGit(p, trap);
    await p.task("a", "echo task > README.md");
    p.commit({ "README.md": "main\n" });
    writeFiles(p.dir, { victim: `${await daemonPid(p)}` });
    expect(await p.refused("sync", "a")).toContain("the daemon stopped");
    await until("a turn to resolve it", () => outcomes(p).length === 2);
    expect(rows(p, "SELECT 1 FROM turns WHERE kind = 'feedback' AND text LIKE '%README.md%'")).toHaveLength(1);
  },
  SLOW,
);

containerTest(
  "a container, a branch and a worktree that were removed by hand are made again (T7)",
  async () => {
    await using p = new TestProject({ runner: "docker" });
    const { container } = await p.task("a", "echo kept > file");
    docker("rm", "-f", container);
    p.git("update-ref", "-d", "refs/heads/lazy/a");
    expect(await p.lazy("unblock", "a", "-m", "cat file; git status --short", "--wait")).toContain("kept");
    rmSync(p.worktree("a"), { recursive: true });
    expect(await p.lazy("unblock", "a", "-m", 'cat file; echo "$LAZY_NOTICE"', "--wait")).toMatch(
      /kept.*worktree was gone/s,
    );
    await p.lazy("accept", "a");
    expect(p.git("ls-files")).toBe("README.md\nfile");
  },
  SLOW,
);
