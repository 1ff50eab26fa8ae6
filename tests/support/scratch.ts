import { afterAll } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** A temporary folder that is removed after the current test or `describe` block. */
export function scratchDir() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "lazy-test-")));
  afterAll(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

/** An environment that holds nothing of the machine's own but PATH. */
export function sealedEnv(home: string, extra: Record<string, string | undefined> = {}) {
  mkdirSync(home, { recursive: true });
  return {
    PATH: process.env.PATH,
    HOME: home,
    LANG: "C.UTF-8",
    GIT_CONFIG_NOSYSTEM: "1",
    LAZY_NO_KEYCHAIN: "1",
    ...extra,
  };
}

export function writeFiles(dir: string, files: Record<string, string | Uint8Array>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

/** Plain git, as a user would run it. Throws on failure. */
export function git(cwd: string, ...args: string[]) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" };
  const result = Bun.spawnSync(["git", ...args], { cwd, env });
  if (result.exitCode !== 0) throw new Error(`git ${args.join(" ")}: ${result.stderr}`);
  return result.stdout.toString().trimEnd();
}

/** A repository on `main` with one commit of `files`. */
export function makeRepo(dir: string, files: Record<string, string | Uint8Array> = { "README.md": "hello\n" }) {
  writeFiles(dir, files);
  git(dir, "init", "-q", "-b", "main");
  git(dir, "config", "user.name", "Test User");
  git(dir, "config", "user.email", "user@example.com");
  git(dir, "add", "-A");
  git(dir, "commit", "-q", "-m", "Start");
  return dir;
}
