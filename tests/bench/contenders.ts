import { cpSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import { agentScript, cleanedUp, exec, stamp } from "./setup.ts";

const PEER = "@ai-hero/sandcastle@0.13.0";
const IMAGE = "lazy-bench";

/** lazy's own image, with the home that the peer needs and an entrypoint that does not keep `docker stop` waiting. */
const DOCKERFILE = `FROM lazy-runner
USER root
RUN mkdir -m 777 /home/agent
ENTRYPOINT ["sh", "-c", "trap exit TERM; sleep infinity & wait"]
`;

export interface TaskTimes {
  toAgent: number;
  toMerged: number;
  whole: number;
  cleaned: number;
}

function timesOf(p: TestProject, began: number, output: string, ended: number): TaskTimes {
  const merged = statSync(join(p.root, ".git/refs/heads/main")).mtimeMs;
  return {
    toAgent: stamp(output, "start") - began,
    toMerged: merged - stamp(output, "exit"),
    whole: ended - began,
    cleaned: Date.now() - began,
  };
}

export async function lazyTask(p: TestProject, name: string) {
  const began = Date.now();
  const output = await p.lazy("run", agentScript(name), "--code", name, "--wait");
  await p.lazy("accept", name);
  const ended = Date.now();
  await cleanedUp(p);
  return timesOf(p, began, output, ended);
}

export async function startByHand(p: TestProject, name: string) {
  const worktree = join(p.dir, name);
  await exec(["git", "worktree", "add", "-q", "-b", name, worktree], p.root);
  const mounts = [worktree, join(p.root, ".git")].flatMap((path) => ["-v", `${path}:${path}`]);
  const user = `${process.getuid?.()}:${process.getgid?.()}`;
  const id = (await exec(["docker", "run", "-d", "-u", user, "-w", worktree, ...mounts, IMAGE])).trim();
  return { worktree, id };
}

/** The same steps with the git and docker CLIs, and none of lazy's guards. */
export async function handTask(p: TestProject, name: string) {
  const began = Date.now();
  const { worktree, id } = await startByHand(p, name);
  const output = await exec(["docker", "exec", id, "sh", "-c", agentScript(name)]);
  await exec(["git", "merge", "-q", "--squash", name], p.root);
  await exec(["git", "commit", "-qm", name], p.root);
  await exec(["docker", "rm", "-f", id]);
  await exec(["git", "worktree", "remove", "--force", worktree], p.root);
  await exec(["git", "branch", "-qD", name], p.root);
  return timesOf(p, began, output, Date.now());
}

/** Installs the peer in a temporary folder, and builds the image that it and the steps by hand use. */
export async function installPeer() {
  const dir = mkdtempSync(join(tmpdir(), "lazy-peer-"));
  writeFiles(dir, { "package.json": "{}", "image/Dockerfile": DOCKERFILE });
  cpSync(join(import.meta.dir, "peer-task.mjs"), join(dir, "peer-task.mjs"));
  await exec([process.execPath, "add", PEER], dir, process.env);
  await exec(["docker", "build", "-q", "-t", IMAGE, join(dir, "image")]);
  return {
    async task(p: TestProject, name: string) {
      const began = Date.now();
      const output = await exec(["node", join(dir, "peer-task.mjs"), IMAGE, agentScript(name)], p.root, p.env);
      return timesOf(p, began, output, Date.now());
    },
    [Symbol.dispose]: () => rmSync(dir, { recursive: true, force: true }),
  };
}

export type Peer = Awaited<ReturnType<typeof installPeer>>;
