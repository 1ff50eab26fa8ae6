import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import type { Env } from "../common/env.ts";
import { refused } from "../common/errors.ts";
import { readText, unlessMissing } from "../common/files.ts";
import { sha256 } from "../common/text.ts";

/** The agent's home inside each task's worktree. Git ignores it on both sides. */
export const SANDBOX_HOME = ".lazy-task-sandbox";

/** Whether a path of a worktree is the sandbox home, whatever an agent made of it, or lies in it. */
export const isInSandboxHome = (path: string): boolean => `${path.toLowerCase()}/`.startsWith(`${SANDBOX_HOME}/`);

/** In a project's folder of worktrees, the file that holds the project root's path. */
export const PROJECT_MARKER = ".project";

/** Where one repository and lazy's state for it lie. Every path is a real path. */
export interface Project {
  /** The folder's name and a hash of its place. It labels containers and names the folder of worktrees. */
  id: string;
  /** The main checkout, whose `lazy.toml` and Dockerfile count. */
  root: string;
  /** The git directory that all worktrees share. */
  gitDir: string;
  /** The store, logs and private git directories. */
  stateDir: string;
  /** `$LAZY_HOME`. */
  home: string;
  worktreesDir: string;
  env: Env;
}

/** The real path of something that may not exist yet. */
function realPath(path: string): string {
  return unlessMissing(() => realpathSync(path)) ?? join(realPath(dirname(path)), basename(path));
}

export function lazyHome(env: Env): string {
  return realPath(resolve(env.LAZY_HOME || join(env.HOME ?? homedir(), ".lazy")));
}

export function settingsFiles({ home, root }: Project): [user: string, project: string] {
  return [join(home, "config.toml"), join(root, "lazy.toml")];
}

/** The project root and task code that `cwd` belongs to. It goes by the path alone: the task can write what lies there. */
export function enclosingTask(cwd: string, env: Env): { root: string; code: string } | undefined {
  const worktrees = join(lazyHome(env), "worktrees");
  const [project, code] = relative(worktrees, realPath(cwd)).split(sep);
  if (!project || project === ".." || !code) return undefined;
  const root = readText(join(worktrees, project, PROJECT_MARKER));
  return root ? { root, code } : undefined;
}

/** The top of the user's own checkout that holds `cwd`: the project root, or a worktree that the user added. */
export function findCheckout(cwd: string, env: Env): string {
  for (let dir = enclosingTask(cwd, env)?.root ?? realPath(cwd); ; dir = dirname(dir)) {
    if (existsSync(join(dir, ".git"))) return dir;
    if (dir === dirname(dir)) {
      throw refused(`${cwd} is not in a git repository`, {
        code: "no-repository",
        hint: "Change to your project's folder, or run `git init` and make a first commit.",
      });
    }
  }
}

function commonGitDir(checkout: string): string {
  const dotGit = join(checkout, ".git");
  if (statSync(dotGit).isDirectory()) return realPath(dotGit);
  const own = resolve(checkout, /^gitdir: (.*)/.exec(readText(dotGit) ?? "")?.[1] ?? ".git");
  if (!existsSync(join(own, "HEAD"))) {
    throw refused(`${dotGit} does not lead to a git repository`, {
      hint: "Run `git worktree repair` in the main checkout.",
    });
  }
  return realPath(resolve(own, readText(join(own, "commondir"))?.trimEnd() ?? "."));
}

/** Finds the project from any of its folders, without running git. */
export function findProject(cwd: string, env: Env): Project {
  const checkout = findCheckout(cwd, env);
  const gitDir = commonGitDir(checkout);
  const root = basename(gitDir) === ".git" ? dirname(gitDir) : checkout;
  const home = lazyHome(env);
  const name = basename(basename(gitDir).startsWith(".") ? dirname(gitDir) : gitDir);
  const id = `${name.replace(/[^\w-]+/g, "-").slice(0, 30)}-${sha256(gitDir).slice(0, 8)}`;
  return { id, root, gitDir, stateDir: join(gitDir, "lazy"), home, worktreesDir: join(home, "worktrees", id), env };
}
