import { readFileSync } from "node:fs";
import { readStore } from "../../src/store/store.ts";
import { DOCKER_HOST } from "../support/engine.ts";
import { TestProject, until } from "../support/project.ts";

/** The stand-in agent that every contender gets: it commits one file, and stamps its start and its exit. */
export const agentScript = (name: string) =>
  `echo STAMP start $(date +%s%3N); echo ${name} > ${name}.txt; git add ${name}.txt; git -c user.name=A -c user.email=a@example.com commit -qm ${name}; echo STAMP exit $(date +%s%3N)`;

export function stamp(output: string, name: string) {
  const found = new RegExp(`STAMP ${name} (\\d+)`).exec(output);
  if (!found) throw new Error(`No ${name} stamp in: ${output}`);
  return Number(found[1]);
}

export const ENV = { PATH: process.env.PATH, DOCKER_HOST, GIT_CONFIG_NOSYSTEM: "1" };

export async function exec(argv: string[], cwd = "/", env: Record<string, string | undefined> = ENV) {
  const child = Bun.spawn(argv, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (code !== 0) throw new Error(`${argv.join(" ")} exited ${code}: ${stdout}${stderr}`);
  return stdout;
}

/** A packed repository of source-sized files, a hundred to a folder, with lazy's default settings. */
export async function benchProject(count: number, options = {}) {
  const entry = (n: number) => [
    `src/d${Math.floor(n / 100)}/f${n}.ts`,
    `export const value${n} = ${n};\n`.repeat(10 + (n % 60)),
  ];
  const files = Object.fromEntries(Array.from({ length: count }, (_, n) => entry(n)));
  const project = new TestProject({ runner: "docker", files, ...options });
  project.git("config", "gc.auto", "0");
  await until("git's own housekeeping", () => Bun.spawnSync(["git", "gc", "-q"], { cwd: project.root }).success);
  // Git distrusts an index entry from the index's own second, which a checkout in daily use does not have.
  await Bun.sleep(1100);
  project.git("status");
  return project;
}

/** Resolves when lazy has nothing left to delete. */
export async function cleanedUp(p: TestProject) {
  const store = readStore(p.project);
  while (store.tasks.where("intent IS NOT NULL").length > 0) await Bun.sleep(10);
  store.db.close();
}

/** A field of /proc/<pid>/smaps_rollup, in MB. Pss counts shared pages, such as the executable's, in part. */
export function memory(pid: number | string, field: "Rss" | "Pss") {
  return (
    Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1]) / 1024
  );
}
