import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProject } from "../../src/config/project.ts";
import { HostProcessRunner } from "../../src/runner/host-process.ts";
import { readStore } from "../../src/store/store.ts";
import { LAZY } from "./binary.ts";
import { DOCKER_HOST, docker } from "./engine.ts";
import { startModelServer } from "./model-server.ts";
import { git, makeRepo, sealedEnv, writeFiles } from "./scratch.ts";

/** The key that the scripted model accepts. It stands for the user's real one. */
export const MODEL_KEY = "sk-dummy-key-for-tests-0123456789";

export type RunnerType = "docker" | "host-process";

export interface ProjectOptions {
  /** Default: host-process. */
  runner?: RunnerType;
  /** Default: `sh`, a profile that runs the message as a shell script. */
  agent?: string;
  files?: Record<string, string | Uint8Array>;
  /** More of the user's own config.toml. Put `[docker]` keys in `docker`. */
  config?: string;
  docker?: string;
  env?: Record<string, string | undefined>;
}

export interface RunOptions {
  stdin?: string;
  cwd?: string;
  env?: Record<string, string | undefined>;
}

/** Polls for something that sends no event, such as a file that a container writes. */
export async function until<T>(what: string, read: () => T | Promise<T>, timeoutMs = 60_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await Bun.sleep(25)) {
    const value = await read();
    if (value) return value as NonNullable<T>;
  }
  throw new Error(`Timed out waiting for ${what}`);
}

/** A scratch repository, home and scripted model, driven through the compiled binary. Hold it with `await using`. */
export class TestProject {
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), "lazy-test-")));
  readonly root = join(this.dir, "project");
  readonly home = join(this.dir, "home");
  readonly lazyHome = join(this.home, ".lazy");
  readonly modelLog = join(this.dir, "model.log");
  readonly model = startModelServer({ key: MODEL_KEY, log: this.modelLog });
  readonly env: Record<string, string | undefined>;

  constructor(readonly options: ProjectOptions = {}) {
    const model = { ANTHROPIC_API_KEY: MODEL_KEY, ANTHROPIC_BASE_URL: this.model.url.origin };
    const openai = { OPENAI_API_KEY: MODEL_KEY, OPENAI_BASE_URL: `${this.model.url.origin}/v1` };
    // With no engine for the tests, lazy must not find the machine's own either.
    const engine = DOCKER_HOST ?? `unix://${this.dir}/no-engine.sock`;
    this.env = sealedEnv(this.home, { DOCKER_HOST: engine, ...model, ...openai, ...options.env });
    makeRepo(this.root, options.files);
    this.configure(options);
  }

  /** Rewrites the user's config.toml. */
  configure(changes: ProjectOptions) {
    const { runner = "host-process", agent = "sh", config = "", docker = "" } = Object.assign(this.options, changes);
    const text = `[agent]\nagent_id = "${agent}"\n[agents.sh]\nharness = "command"\ncommand = ["sh"]\n[runner]\ntype = "${runner}"\n[docker]\nbuild_network = "host"\n${docker}\n${config}\n`;
    writeFiles(this.lazyHome, { "config.toml": text });
  }

  get project() {
    return findProject(this.root, this.env);
  }

  spawn(args: string[], { stdin, cwd = this.root, env }: RunOptions = {}) {
    const input = stdin === undefined ? "ignore" : Buffer.from(stdin);
    return Bun.spawn([LAZY, ...args], { cwd, env: { ...this.env, ...env }, stdio: [input, "pipe", "pipe"] });
  }

  /** Runs lazy, whatever comes of it. */
  async attempt(args: string[], options?: RunOptions) {
    const child = this.spawn(args, options);
    const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    return { stdout, stderr, code };
  }

  /** Runs lazy, which must succeed, and returns its stdout. */
  async lazy(...args: string[]) {
    const { stdout, stderr, code } = await this.attempt(args);
    if (code !== 0) throw new Error(`lazy ${args.join(" ")} exited ${code}\n${stdout}${stderr}\n${this.daemonLog()}`);
    return stdout;
  }

  /** Runs lazy, which must exit 1, and returns all that it printed. */
  async refused(...args: string[]) {
    const { stdout, stderr, code } = await this.attempt(args);
    if (code !== 1) throw new Error(`lazy ${args.join(" ")} exited ${code}, not 1\n${stdout}${stderr}`);
    return stdout + stderr;
  }

  async json(...args: string[]) {
    return JSON.parse(await this.lazy(...args, "--json"));
  }

  /** Runs a task to the end of its first turn, and returns it as `show` does. */
  async task(code: string, prompt: string, ...flags: string[]) {
    await this.lazy("run", "--code", code, "--wait", ...flags, "--", prompt);
    return this.json("show", code);
  }

  git(...args: string[]) {
    return git(this.root, ...args);
  }

  /** Commits files in the user's checkout. */
  commit(files: Record<string, string>, message = "Change") {
    writeFiles(this.root, files);
    this.git("add", "--", ...Object.keys(files));
    this.git("commit", "-q", "-m", message);
  }

  worktree(code: string) {
    return join(this.project.worktreesDir, code);
  }

  /** Resolves once the task's agent has made this file. */
  untilFile(code: string, path: string) {
    return until(`${path} in ${code}`, () => existsSync(join(this.worktree(code), path)));
  }

  /** The ids of the project's containers, stopped ones too. */
  containers() {
    return DOCKER_HOST
      ? docker("ps", "-aq", "--filter", `label=lazy.project=${this.project.id}`).split("\n").filter(Boolean)
      : [];
  }

  daemonLog() {
    const log = join(this.project.stateDir, "daemon.log");
    return existsSync(log) ? readFileSync(log, "utf8") : "";
  }

  async [Symbol.asyncDispose]() {
    await this.attempt(["daemon", "stop"]);
    this.model.stop(true);
    const store = readStore(this.project);
    const tasks = store.tasks.where("runner IS NOT NULL");
    store.db.close();
    const host = new HostProcessRunner(this.project, undefined as never);
    await Promise.all(tasks.filter(({ runner }) => runner === "host-process").map((task) => host.remove(task)));
    const containers = tasks.some(({ runner }) => runner === "docker") ? this.containers() : [];
    if (containers.length > 0) Bun.spawnSync(["docker", "rm", "-f", ...containers], { env: this.env });
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}
