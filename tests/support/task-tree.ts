import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findProject } from "../../src/config/project.ts";
import { scanTree } from "../../src/guard/nested.ts";
import { git, makeRepo, scratchDir, sealedEnv } from "./scratch.ts";

/** A repository with one task's worktree, made with plain git, for testing guards without a daemon. */
export function taskTree(files?: Record<string, string>, prepare?: (root: string, dir: string) => void) {
  const dir = scratchDir();
  const root = makeRepo(join(dir, "project"), files);
  prepare?.(root, dir);
  const path = join(dir, "fix");
  git(root, "worktree", "add", "-q", "-b", "lazy/fix", path);
  const project = findProject(root, sealedEnv(join(dir, "home")));
  const adminDir = join(project.gitDir, "worktrees", "fix");
  const id = crypto.randomUUID();
  const tree = {
    project,
    id,
    code: "fix",
    branch: "lazy/fix",
    path,
    adminDir,
    base: "refs/heads/main",
    allowNested: [],
  };
  return { dir, root, tree, marker: markerProgram(dir) };
}

/** A harmless program that leaves a file behind when it runs. */
function markerProgram(dir: string) {
  const [program, trace] = [join(dir, "marker.sh"), join(dir, "marker-ran")];
  const script = `#!/bin/sh\n: > '${trace}'\n`;
  writeFileSync(program, script);
  chmodSync(program, 0o755);
  return { program, script, trace, ran: () => existsSync(trace) };
}

/** Adds a new repository beside the project as its submodule at `path`. */
export function addSubmodule(root: string, origin: string, path: string, files = { "lib.txt": "one\n" }) {
  if (!existsSync(origin)) makeRepo(origin, files);
  git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", origin, path);
  git(root, "commit", "-qm", `Add ${path}`);
}

const PATH_WITH_NEWER_GIT = [process.env.NEWER_GIT, process.env.PATH].filter(Boolean).join(":");

/** Until it is disposed, the git in the folder that NEWER_GIT names comes first on PATH. */
export function newerGit() {
  const { PATH } = process.env;
  process.env.PATH = PATH_WITH_NEWER_GIT;
  return { [Symbol.dispose]: () => void Object.assign(process.env, { PATH }) };
}

export function gitIsAtLeast(major: number, minor: number) {
  using _ = newerGit();
  const isNewEnough = Bun.semver.satisfies(/\d+\.\d+\.\d+/.exec(git("/", "version"))[0], `>=${major}.${minor}.0`);
  if (!isNewEnough && process.env.CI) throw new Error(`CI needs git ${major}.${minor}; set NEWER_GIT to its folder`);
  return isNewEnough;
}

/** The paths of the repositories in a worktree that its base lacks. */
export const findNested = async (tree) => (await scanTree(tree)).candidates.map(({ path }) => path);
