import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { TestProject } from "../support/project.ts";
import type { Peer } from "./contenders.ts";
import { median, printTable, time } from "./figures.ts";
import { agentScript, benchProject, cleanedUp, memory } from "./setup.ts";

const TASKS = 50;
const IDLE_MS = 40_000;

const names = (prefix: string) => Array.from({ length: TASKS }, (_, n) => `${prefix}${n}`);
const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
const megabytes = (pids: (number | string)[]) =>
  ["Rss", "Pss"]
    .map((field) => `${median(pids.map((pid) => memory(pid, field))).toFixed(0)} MB ${field.toUpperCase()}`)
    .join(", ");
const landed = (p: TestProject, prefix: string) =>
  p
    .git("ls-tree", "--name-only", "main")
    .split("\n")
    .filter((name) => name.startsWith(prefix)).length;

/** The process's own time and its children's, in ms. */
function cpuTime(pid: number) {
  return readFileSync(`/proc/${pid}/stat`, "utf8")
    .split(") ")[1]
    .split(" ")
    .slice(11, 15)
    .reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
}

function agentPids(p: TestProject) {
  const isAgent = (pid: string) => {
    try {
      const [program, command, setup] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      return program.endsWith("lazy-agent") && command === "serve" && setup.includes(p.dir);
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter(isAgent);
}

/** Many tasks at once, and then as many idle ones. It reads /proc, so the engine must run on this Linux. */
export async function benchLoad(peer: Peer) {
  await using p = await benchProject(100, { config: `[limits]\nmax_concurrent = ${TASKS}` });
  appendFileSync(join(p.root, ".git/info/exclude"), ".sandcastle/\n");
  const { pid } = await p.json("daemon", "start");
  const start = (name: string) => p.lazy("run", agentScript(name), "--code", name, "--wait");
  const own = await time(() => Promise.all(names("own").map((name) => start(name).then(() => p.lazy("accept", name)))));
  const tidying = await time(() => cleanedUp(p));
  const peak = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
  await Promise.all(names("idle").map(start));
  await Bun.sleep(10_000);
  const before = cpuTime(pid);
  await Bun.sleep(IDLE_MS);
  const share = ((cpuTime(pid) - before) / IDLE_MS) * 100;
  const [daemon, agents] = [megabytes([pid]), megabytes(agentPids(p))];
  await p.lazy("accept", ...names("idle"));
  await cleanedUp(p);
  const theirs = await time(() => Promise.allSettled(names("peer").map((name) => peer.task(p, name))));
  printTable(
    `${TASKS} tasks at once (one run)`,
    ["What", "Figure"],
    [
      ["lazy", `${landed(p, "own")} landed in ${seconds(own)}; clean-up took ${seconds(tidying)} more`],
      ["sandcastle", `${landed(p, "peer")} landed in ${seconds(theirs)}`],
      ["The daemon's peak", `${peak.toFixed(0)} MB RSS`],
      [`The daemon with ${TASKS} idle tasks`, `${share.toFixed(2)}% of a core; ${daemon}`],
      ["Each `lazy-agent`", agents],
    ],
  );
}

/** Whether a daemon grows with the turns that it has run. */
export async function benchMemory() {
  await using p = await benchProject(100);
  await p.task("t", "true");
  const { pid } = await p.json("daemon", "status");
  const rows = [];
  for (let turn = 1; turn <= 1000; turn++) {
    await p.lazy("unblock", "t", "-m", `seq 2000; echo ${turn} > turn.txt`, "--wait");
    if (turn % 200 === 0) rows.push([String(turn), megabytes([pid]), megabytes(agentPids(p))]);
  }
  printTable("Memory over 1,000 turns", ["Turns", "Daemon", "`lazy-agent`"], rows);
}
