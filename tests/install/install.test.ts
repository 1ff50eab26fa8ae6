import { afterAll, expect, test } from "bun:test";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { compile } from "../../build.ts";
import manifest from "../../package.json";
import { LAZY, ROOT } from "../support/binary.ts";
import { DOCKER_HOST } from "../support/engine.ts";
import { TestProject } from "../support/project.ts";
import { makeRepo, sealedEnv, writeFiles } from "../support/scratch.ts";
import { startPackageServer } from "./package-server.ts";

const SLOW = 300_000;

const dir = realpathSync(mkdtempSync(join(tmpdir(), "lazy-test-")));
const packages = startPackageServer();
afterAll(async () => {
  await packages.stop(true);
  rmSync(dir, { recursive: true, force: true });
}, SLOW);

async function run(argv, cwd, env) {
  const child = Bun.spawn(argv, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (code !== 0) throw new Error(`${argv.join(" ")} exited ${code}\n${stdout}${stderr}`);
  return stdout;
}

/** A PATH that has these programs and no others. */
function pathWith(name, programs) {
  mkdirSync(join(dir, name));
  for (const program of programs) symlinkSync(Bun.which(program), join(dir, name, program));
  return join(dir, name);
}

/** Run, feedback, diff and accept: with Claude Code in a container where there is an engine. */
async function doMainJob(lazy, PATH) {
  // Were the first run to compile in the project's folder, this would end it.
  const files = { "bunfig.toml": 'preload = ["./trap.js"]', "trap.js": "process.exit(9)" };
  await using p = new TestProject({ files, ...(DOCKER_HOST && { runner: "docker", agent: "claude-code" }) });
  const call = (...args) => run([lazy, ...args], p.root, { ...p.env, PATH });
  const prefix = DOCKER_HOST ? "@bash " : "";
  await call("run", `${prefix}echo one > a.txt`, "--code", "job", "--wait");
  await call("unblock", "job", "-m", `${prefix}echo two >> a.txt`, "--wait");
  expect(await call("diff", "job")).toContain("+one\n+two");
  await call("accept", "job");
  expect(p.git("show", "main:a.txt")).toBe("one\ntwo");
}

async function installAndUse(name, source) {
  const PATH = `${dirname(process.execPath)}:${process.env.PATH}`;
  const env = sealedEnv(join(dir, name), {
    PATH,
    BUN_INSTALL: join(dir, name, "bun"),
    BUN_INSTALL_CACHE_DIR: join(dir, "cache"),
    BUN_CONFIG_REGISTRY: packages.url.href,
  });
  await run([process.execPath, "add", "--global", source], env.HOME, env);
  await doMainJob(join(env.BUN_INSTALL, "bin/lazy"), PATH);
}

test(
  "the executable, alone in a folder, does the main job with no Bun, node or docker on PATH",
  async () => {
    cpSync(LAZY, join(dir, "alone/lazy"));
    await doMainJob(join(dir, "alone/lazy"), pathWith("bare", ["git", "sh"]));
  },
  SLOW,
);

test(
  "so does lazy installed from a packed tarball",
  async () => {
    const tarball = join(dir, "lazy.tgz");
    await run([process.execPath, "pm", "pack", "--quiet", "--filename", tarball], ROOT, sealedEnv(join(dir, "pack")));
    await installAndUse("from-tarball", tarball);
  },
  SLOW,
);

test(
  "so does lazy installed from a git URL",
  async () => {
    const repository = join(dir, "lazy.git");
    for (const name of ["package.json", "bunfig.toml", ...manifest.files].filter((each) =>
      existsSync(join(ROOT, each)),
    )) {
      cpSync(join(ROOT, name), join(repository, name), { recursive: true });
    }
    await installAndUse("from-git", `git+file://${makeRepo(repository, {})}`);
  },
  SLOW,
);

test(
  "a build installs the agent that it carries for another platform, as the one for macOS does",
  async () => {
    const [platform, arch] = process.arch === "x64" ? ["linux/arm64", "arm64"] : ["linux/amd64", "x64"];
    writeFiles(dir, { [`lazy-agent-linux-${arch}.bin`]: "the carried agent" });
    await compile(join(dir, "carrier/lazy"), undefined, join(dir, `lazy-agent-linux-${arch}.bin`));
    await using p = new TestProject({ runner: "docker", docker: `run_args = ["--platform=${platform}"]` });
    expect(await p.refused("doctor")).toContain(`carries no agent for linux-${arch}`);

    cpSync(join(dir, "carrier/lazy"), join(dir, "carrier/lazy-agent"));
    const [, build] = /\((\w+)\)/.exec(await run([join(dir, "carrier/lazy-agent"), "--version"], dir, {}));
    const installed = `agents/${build}-linux-${arch}/lazy-agent`;
    writeFiles(p.lazyHome, { [installed]: "damaged" });
    await Bun.spawn([join(dir, "carrier/lazy"), "doctor", "--fix"], { cwd: p.root, env: p.env, stdout: "ignore" })
      .exited;
    expect(readFileSync(join(p.lazyHome, installed), "utf8")).toBe("the carried agent");
  },
  SLOW,
);
