import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { appendFileSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { hostService } from "../../src/daemon/host-service.ts";
import { openStore } from "../../src/store/store.ts";
import { LAZY } from "../support/binary.ts";
import { scratchProject } from "../support/credentials.ts";
import { containerTest, docker } from "../support/engine.ts";
import { daemonPid, gate, killDaemon, open, reached, rows } from "../support/faults.ts";
import { defaultImage } from "../support/images.ts";
import { TestProject, until } from "../support/project.ts";
import { makeRepo } from "../support/scratch.ts";

const SLOW = 300_000;

test(
  "commands that race start one daemon, and two unblocks both arrive (T9, T10)",
  async () => {
    await using p = new TestProject();
    const started = await Promise.all(Array.from({ length: 5 }, () => p.json("daemon", "start")));
    expect(new Set(started.map(({ pid }) => pid)).size).toBe(1);
    expect(p.daemonLog().match(/started as process/g)).toHaveLength(1);

    await p.task("a", "true");
    await Promise.all(["one", "two"].map((word) => p.lazy("unblock", "a", "-m", `echo ${word} >> heard`)));
    await p.lazy("wait", "a");
    expect(p.git("show", "lazy/a:heard").split("\n").sort()).toEqual(["one", "two"]);
  },
  SLOW,
);

containerTest(
  "a repository cloned anew in the same place starts afresh, and a deleted one leaves no container",
  async () => {
    await defaultImage();
    await using p = new TestProject({ runner: "docker" });
    await p.task("a", "echo old > old");
    rmSync(p.root, { recursive: true });
    makeRepo(p.root);
    expect((await p.task("a", "ls")).turns.at(-1).text).not.toContain("old");

    const label = `label=lazy.project=${p.project.id}`;
    rmSync(p.root, { recursive: true });
    await until("the containers to go", () => docker("ps", "-aq", "--filter", label) === "");
    makeRepo(p.root);
  },
  SLOW,
);

test(
  "output is stored exactly once while daemons die, and odd text passes whole (T12)",
  async () => {
    await using p = new TestProject();
    const odd = `é 日本 \u2028 ${"x".repeat(300_000)}`;
    const counting = "i=0; until [ -e .lazy-task-sandbox/open-end ]; do i=$((i + 1)); echo $i; sleep 0.002; done";
    await p.attempt(["run", "-", "--code", "a"], { stdin: `touch up; ${counting}; echo '${odd}'` });
    await p.untilFile("a", "up");
    for (let kills = 0; kills < 3; kills++) {
      const stored = () => rows(p, "SELECT count(*) AS n FROM events")[0].n;
      const before = stored();
      await until("more output", () => stored() > before + 1);
      await killDaemon(p);
    }
    await open(p, "a", "end");
    await p.lazy("wait", "a");
    const lines = (await p.json("show", "a")).turns.at(-1).text.split("\n");
    expect(lines.pop() === odd).toBe(true);
    expect(lines).toEqual(lines.map((_, index) => `${index + 1}`));
  },
  SLOW,
);

test(
  "a task that floods its output holds up no other, and what is kept of it and of the log is bounded",
  async () => {
    await using p = new TestProject();
    await p.lazy("run", `yes ${"x".repeat(200)}`, "--code", "flood");
    expect((await p.task("other", "echo done")).turns.at(-1).text).toBe("done");
    await until("the cut", () => rows(p, "SELECT 1 FROM events WHERE length(data) < 200 AND data LIKE '%is cut%'")[0]);
    await p.lazy("stop", "flood");
    expect(rows(p, "SELECT sum(length(data)) AS size FROM events")[0].size).toBeLessThan(40 << 20);

    const log = join(p.project.stateDir, "daemon.log");
    appendFileSync(log, "x".repeat(5 << 20));
    await p.lazy("daemon", "restart");
    expect(statSync(log).size).toBeLessThan(1000);
  },
  SLOW,
);

test(
  "a launch whose key went with the daemon waits, says why, and goes on when a command brings one",
  async () => {
    await using p = new TestProject({ config: "[limits]\nmax_concurrent = 1" });
    const noKey = { env: { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined } };
    await p.lazy("run", gate("slot"), "--code", "first");
    await reached(p, "first", "slot");
    await p.lazy("run", "Hello", "--code", "second", "--agent", "claude-code");
    await p.lazy("daemon", "stop");
    // It is the launch that counts here, so no agent program is needed.
    await p.attempt(["daemon", "start"], { env: { ...noKey.env, PATH: "/usr/bin:/bin" } });
    await open(p, "first", "slot");
    await until("the wait", () => rows(p, "SELECT 1 FROM tasks WHERE reason LIKE 'waits for a credential%'")[0]);
    expect((await p.attempt(["show", "second"], noKey)).stdout).toContain("with the key exported");
    expect(rows(p, "SELECT 1 FROM turns WHERE kind = 'turn'")).toHaveLength(1);
    await daemonPid(p);
    await until("the launch", () => rows(p, "SELECT 1 FROM turns WHERE kind = 'turn'").length === 2);
  },
  SLOW,
);

test("a tool call that is sent again takes effect once, and a flood of them is told to slow down", async () => {
  const project = scratchProject();
  const store = openStore(project);
  store.db.run("PRAGMA synchronous = OFF");
  const { id } = store.tasks.add({ kind: "task", code: "a", goal: "A", agent: "sh", branch: "lazy/a", target: "main" });
  const caller = () => {
    const { calls } = hostService({ project, store, turns: new Map() }, id);
    return (callId, name = "lazy_raise", input = { question: callId }) =>
      calls.callTool({ id: callId, name, input }, new AbortController().signal);
  };
  const reply = await caller()("first");
  expect(await caller()("first")).toEqual(reply);
  store.requests.beginCall(id, "cut short");
  expect((await caller()("cut short")).text).toContain("may or may not have taken effect");
  expect(store.requests.questions(id).map(({ text }) => text)).toEqual(["first"]);

  const call = caller();
  const replies = await Promise.all(Array.from({ length: 2000 }, () => call("first")));
  expect(replies.at(-1).text + replies.at(-2).text).toContain("Slow down");
});

test(
  "a store from a newer lazy is refused untouched",
  async () => {
    await using p = new TestProject();
    await p.lazy("create", "--goal", "A");
    await p.lazy("daemon", "stop");
    const path = join(p.project.stateDir, "store.db");
    const setFormat = (change) => {
      using db = new Database(path);
      const { user_version: format } = db.query("PRAGMA user_version").get();
      db.run(`PRAGMA user_version = ${format + change}; PRAGMA wal_checkpoint(TRUNCATE)`);
    };
    setFormat(1);
    const before = Bun.hash(readFileSync(path));
    for (const args of [["list"], ["run", "true"]]) expect(await p.refused(...args)).toContain("from a newer lazy");
    expect(Bun.hash(readFileSync(path))).toBe(before);
    setFormat(-1);
  },
  SLOW,
);

const FULL_DISK = `
export HOME=/disk/home; mkdir -p $HOME /tmp/lazy-home /disk/project; export LAZY_HOME=/tmp/lazy-home; cd /disk/project
printf '[agent]\\nagent_id="sh"\\n[agents.sh]\\nharness="command"\\ncommand=["sh"]\\n[runner]\\ntype="host-process"' > $LAZY_HOME/config.toml
git init -qb main; git config user.name A; git config user.email a@example.com; git commit -q --allow-empty -m Start
lazy run 'touch /tmp/up; until [ -e /tmp/go ]; do sleep 0.02; done; seq 100000; touch /tmp/printed' --code a >/dev/null 2>&1
until [ -e /tmp/up ]; do sleep 0.02; done
cat /dev/zero > /disk/filler 2>/dev/null; touch /tmp/go
until [ -e /tmp/printed ]; do sleep 0.02; done
echo "== comment"; seq 100000 | lazy comment a -m - 2>&1
echo "== list"; lazy daemon stop >/dev/null; rm .git/lazy/store.db-shm; cat /dev/zero >> /disk/filler 2>/dev/null; lazy list 2>&1
rm /disk/filler
echo "== afterwards"; lazy wait a >/dev/null 2>&1; lazy show a --json | jq -c '[.status, (.turns[1:][].text | split("\\n") | length)]'
`;

containerTest(
  "a full disk gives a clear error, a store that opens, and a turn that goes on once there is room",
  async () => {
    const mounts = ["--tmpfs", "/disk:size=8m,mode=1777", "-v", `${LAZY}:/usr/local/bin/lazy:ro`];
    const flags = ["--rm", "--init", "--network=none", "--entrypoint=timeout", ...mounts];
    const output = docker("run", ...flags, await defaultImage(), "120", "sh", "-c", FULL_DISK);
    const [, comment, list, afterwards] = output.split(/== \w+\n/);
    expect(comment).toMatch(/^error: the disk is full.*Free some space/s);
    expect(list).toMatch(/the disk is full.*\ba +working/s);
    expect(afterwards).toBe('["blocked",100000]');
  },
  SLOW,
);
