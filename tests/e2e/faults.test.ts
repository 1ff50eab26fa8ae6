import { expect } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { DaemonClient } from "../../src/daemon/client.ts";
import { containerTest } from "../support/engine.ts";
import { rows } from "../support/faults.ts";
import { TestProject, until } from "../support/project.ts";

const KILLS = Number(process.env.FAULT_KILLS ?? 20);
const SEED = Number(process.env.FAULT_SEED ?? 1);
const USERS = 3;
const MEAN_PAUSE_MS = 400;

/** The seed fixes what is done and killed, and after which pauses. What each kill then meets is up to the machine. */
function random(stream: string) {
  let drawn = 0;
  return () => Number(Bun.hash.wyhash(`${SEED} ${stream} ${drawn++}`) % 10_000n) / 10_000;
}

/** A turn that commits one file and leaves another uncommitted. It may be cut short and given again. */
const script = (name) => `echo ${name} > ${name}.committed; git add ${name}.committed
git diff --cached --quiet ${name}.committed || git commit -qm ${name} ${name}.committed || exit 1
echo ${name} > ${name}.edited; sleep 0.1`;

/** Commands that are under way, any of which may be killed. */
const commands = new Set<Bun.Subprocess>();

/** Whether lazy acknowledged it. A refusal that no kill explains is kept in `surprises`. */
async function tryLazy(run, ...args) {
  const child = run.p.spawn(args);
  commands.add(child);
  const [stderr, code] = await Promise.all([child.stderr.text(), child.exited, child.stdout.text()]);
  commands.delete(child);
  if (code !== 0 && !child.signalCode) run.refusals.push(`${args[0]}: ${stderr.trim()}`);
  return code === 0;
}

/** Repeats a command that is safe to repeat, as its user would. */
async function insist(run, ...args) {
  for (let tries = 0; !(await tryLazy(run, ...args)); tries++) {
    if (tries > 20) throw new Error(`lazy ${args.join(" ")} keeps failing:\n${run.refusals.slice(-3).join("\n")}`);
    await Bun.sleep(50 * tries);
  }
}

const taskRow = (p, code) => rows(p, `SELECT * FROM tasks WHERE code = '${code}'`)[0];

/** Nobody helps: the task must come to rest, its turns done, by itself. */
function rested(p, code) {
  const isResting = () => {
    const { status, retryAt, reason, intent } = taskRow(p, code);
    if (status === "interrupted" && retryAt === null) throw new Error(`${code} is stuck: ${reason}`);
    return status === "blocked" && !intent;
  };
  return until(`${code} to rest`, isResting, 300_000);
}

/** Takes one task from its start to its end. */
async function useTask(run, code, next) {
  const { p } = run;
  const task = { code, acknowledged: [], names: [`${code}-0`], end: next() < 0.7 ? "accept" : "close" };
  const prompt = script(`${code}-0`);
  while (!taskRow(p, code)) await tryLazy(run, "run", prompt, "--code", code, "--goal", `Task ${code}`);
  if (taskRow(p, code).status === "backlog")
    await until("a start", async () => (await tryLazy(run, "start", code)) || taskRow(p, code).status !== "backlog");
  task.acknowledged.push(prompt);
  for (let round = 1; next() < 0.6; round++) {
    if (next() < 0.5) await rested(p, code);
    const name = `${code}-${round}`;
    if (!(await tryLazy(run, "unblock", code, "-m", script(name)))) continue;
    task.acknowledged.push(script(name));
    task.names.push(name);
  }
  await rested(p, code);
  if (next() < 0.5) await insist(run, "sync", code);
  if (next() < 0.5) {
    await Bun.write(join(p.worktree(code), `${code}.by-hand`), "edit\n");
    task.byHand = true;
  }
  await insist(run, task.end, code);
  return task;
}

async function killAtRandom(run) {
  const { p, kills } = run;
  const next = random("kills");
  const daemon = new DaemonClient(p.project);
  const docker = async (...args) => {
    const child = Bun.spawn(["docker", ...args], { env: p.env, stderr: "ignore" });
    return (await child.exited) === 0 && child.stdout.text();
  };
  const victims = {
    async daemon() {
      const status = await daemon.status();
      return status !== undefined && process.kill(status.pid, "SIGKILL");
    },
    command() {
      const child = [...commands][Math.floor(next() * commands.size)];
      child?.kill("SIGKILL");
      return child !== undefined;
    },
    async container() {
      const names = rows(p, "SELECT container FROM tasks WHERE container IS NOT NULL");
      const name = names[Math.floor(next() * names.length)]?.container;
      return name !== undefined && (await (next() < 0.7 ? docker("kill", name) : docker("rm", "-f", name))) !== false;
    },
  };
  while (!run.isOver) {
    await Bun.sleep(next() * 2 * MEAN_PAUSE_MS);
    const draw = next();
    const kind = draw < 0.45 ? "daemon" : draw < 0.8 ? "command" : "container";
    // Most commands are over in a moment, so one must be waited for.
    for (let waited = 0; kind === "command" && commands.size === 0 && waited < 100; waited++) await Bun.sleep(3);
    if (await victims[kind]()) kills[kind]++;
    if (kills.daemon + kills.command + kills.container >= KILLS) run.isOver = true;
  }
}

function checkTask(p, { code, acknowledged, names, end, byHand }) {
  const { id, status, saved } = taskRow(p, code);
  expect(`${code} ${status}`).toBe(`${code} ${end === "accept" ? "complete" : "abandoned"}`);
  const stored = rows(p, `SELECT text FROM turns WHERE task = '${id}' AND role = 'human'`).map(({ text }) => text);
  expect(stored.filter((text) => acknowledged.includes(text))).toEqual(acknowledged);

  const files = p.git("ls-tree", "--name-only", end === "accept" ? "main" : saved).split("\n");
  const expected = [...names.flatMap((name) => [`${name}.committed`, `${name}.edited`]), "README.md"];
  expect(files).toEqual(expect.arrayContaining(byHand ? [...expected, `${code}.by-hand`] : expected));
  const kept = p.git("log", "--format=%s", `--glob=refs/lazy/${code}-${id}`).split("\n");
  expect(kept).toEqual(expect.arrayContaining(names));
  const landings = p
    .git("log", "--format=%s", "main")
    .split("\n")
    .filter((subject) => subject === `Task ${code}`);
  expect(landings).toHaveLength(Number(end === "accept"));
}

const entries = (dir) => (existsSync(dir) ? readdirSync(dir).filter((name) => name !== ".project") : []);

containerTest(
  `nothing is lost, doubled, stuck or left behind after ${KILLS} kills (seed ${SEED})`,
  async () => {
    await using p = new TestProject({ runner: "docker", config: "[limits]\nauto_resumes = 20" });
    const run = { p, isOver: false, kills: { daemon: 0, command: 0, container: 0 }, refusals: [] };
    // Building the image is not what is tested.
    await p.task("warm", "true");
    await p.lazy("close", "warm");

    const tasks = [];
    const user = async (index) => {
      const next = random(`user ${index}`);
      for (let n = 0; !run.isOver; n++) tasks.push(await useTask(run, `u${index}t${n}`, next));
    };
    const work = [killAtRandom(run), ...Array.from({ length: USERS }, (_, index) => user(index))];
    await Promise.all(work).catch(async (error) => {
      run.isOver = true;
      console.error(p.daemonLog().replace(/.* started as process .*\n/g, ""));
      await Promise.allSettled(work);
      throw error;
    });
    console.log(`${tasks.length} tasks, kills: ${JSON.stringify(run.kills)}`);
    if (process.env.FAULT_VERBOSE)
      console.log([...new Set(run.refusals)].join("\n"), p.daemonLog().replace(/.* started as process .*\n/g, ""));

    await until("the clean-up", () => rows(p, "SELECT 1 FROM tasks WHERE intent IS NOT NULL").length === 0);
    for (const task of tasks) checkTask(p, task);
    expect(rows(p, "SELECT id FROM turns WHERE outcome = 'running'")).toEqual([]);
    const { worktreesDir, gitDir, stateDir } = p.project;
    expect([worktreesDir, join(gitDir, "worktrees"), join(stateDir, "git")].flatMap(entries)).toEqual([]);
    await until("the containers to go", () => p.containers().length === 0, 90_000);
    expect(p.git("status", "--porcelain") + p.git("fsck", "--no-dangling", "--strict")).toBe("");
    expect(rows(p, "PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
  },
  600_000 + KILLS * 3000,
);
