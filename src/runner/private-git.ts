import {
  appendFileSync,
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { readText } from "../common/files.ts";
import { sha256 } from "../common/text.ts";
import type { Project } from "../config/project.ts";
import type { Mount } from "../docker/containers.ts";
import { type GitConfig, readGitConfig } from "../git/config.ts";
import { type ConfigEntry, formatConfigFile } from "../git/config-file.ts";
import type { Git } from "../git/git.ts";
import { FALLBACK_IDENTITY, userIdentity } from "../git/identity.ts";
import { BORROWED_OBJECTS } from "../git/import.ts";
import { branchRef, resolveAll } from "../git/refs.ts";
import { listSubmodules } from "../git/submodules.ts";
import { includedPaths } from "../git/worktree-include.ts";
import { pointerContents } from "../guard/pointers.ts";
import type { Task } from "../store/tasks.ts";
import { placesOf } from "./places.ts";

/** Settings that decide how files and objects are read. No other is copied, so no token, hook or key can come along. */
const CARRIED_SETTINGS = [
  "core.filemode",
  "core.symlinks",
  "core.ignorecase",
  "core.autocrlf",
  "core.eol",
  "core.precomposeunicode",
];

export const bind = (Source: string, Target: string, ReadOnly: boolean): Mount => ({
  Type: "bind",
  Source,
  Target,
  ReadOnly,
});

/** Where a container sees the objects of the project's own copy of a submodule. */
export const borrowedObjects = (store: string): string => `/lazy/modules/${sha256(store).slice(0, 12)}/objects`;

/** Git follows alternates no deeper. */
const ALTERNATE_DEPTH = 5;

/** An object store, and those that it borrows from, each where git in the container will look for it. */
function objectMounts(source: string, target: string, depth: number = 0): Mount[] {
  const lines = depth < ALTERNATE_DEPTH ? (readText(join(source, "info", "alternates"))?.split("\n") ?? []) : [];
  const lenders = lines.filter((line) => /^[^#]/.test(line) && existsSync(resolve(source, line)));
  return [
    bind(realpathSync(source), target, true),
    ...lenders.flatMap((line) => objectMounts(resolve(source, line), resolve(target, line), depth + 1)),
  ];
}

async function submoduleStores(project: Project, git: Git, task: Task): Promise<string[]> {
  if (!existsSync(join(project.root, ".gitmodules")) && !existsSync(join(project.gitDir, "modules"))) return [];
  const commits = await resolveAll(git, [branchRef(task.branch), task.start ?? branchRef(task.target)]);
  const commit = commits.find(Boolean);
  return (commit ? await listSubmodules(project, commit) : []).flatMap(({ store }) => store ?? []);
}

/** The container sees its private git directory at the real one's path, and the real objects read-only. */
export async function gitMounts(project: Project, git: Git, task: Task): Promise<Mount[]> {
  const { worktree, adminDir, privateDir } = placesOf(project, task);
  const stores = await submoduleStores(project, git, task);
  const objects = [
    ...objectMounts(join(project.gitDir, "objects"), BORROWED_OBJECTS),
    ...stores.flatMap((store) => objectMounts(join(store, "objects"), borrowedObjects(store))),
  ];
  return [
    bind(join(privateDir, "common"), project.gitDir, false),
    ...new Map(objects.map((mount) => [mount.Target, mount])).values(),
    bind(join(privateDir, "dotGit"), join(worktree, ".git"), true),
    bind(join(privateDir, "commondir"), join(adminDir, "commondir"), true),
    bind(join(privateDir, "gitdir"), join(adminDir, "gitdir"), true),
  ];
}

const carried = (config: GitConfig, keys: string[]): ConfigEntry[] => [...config].filter(([key]) => keys.includes(key));

/** The settings of each repository in a container. */
export function privateSettings(config: GitConfig, project: Project): ConfigEntry[] {
  const { name, email } = userIdentity(config, project.env) ?? FALLBACK_IDENTITY;
  return [
    ["core.logallrefupdates", "true"],
    // The host owns housekeeping, and an index with stat data from the host must be good in the container too.
    ["gc.auto", "0"],
    ["core.checkstat", process.platform === "linux" ? "default" : "minimal"],
    // Should the image have git-lfs, it has no server to ask: pointers stay pointers.
    ["lfs.fetchexclude", "*"],
    ["user.name", name],
    ["user.email", email],
    ...carried(config, CARRIED_SETTINGS),
  ];
}

function privateConfig(config: GitConfig, project: Project): string {
  const format: ConfigEntry[] = [
    ["core.repositoryformatversion", "1"],
    ...carried(config, ["extensions.objectformat"]),
  ];
  return formatConfigFile([...format, ["submodule.active", "."], ...privateSettings(config, project)]);
}

/** What the user's git ignores beyond the repository's own `.gitignore` files. */
function excludes(config: GitConfig, { env, gitDir }: Project): string {
  const fallback = join(env.XDG_CONFIG_HOME || join(env.HOME ?? "/", ".config"), "git", "ignore");
  const global = config.get("core.excludesfile")?.replace(/^~/, env.HOME ?? "") ?? fallback;
  return `${readText(global) ?? ""}\n${readText(join(gitDir, "info", "exclude")) ?? ""}`;
}

function writeAll(dir: string, files: Record<string, string | undefined>): void {
  for (const [name, content] of Object.entries(files)) {
    if (content === undefined) continue;
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
}

/**
 * Makes the private git directory unless a whole one is there. The host writes it only this once, before any agent
 * has had it, and never runs git in it. The returned function adds the index, which exists once the files do.
 */
export async function ensurePrivateGit(project: Project, git: Git, task: Task): Promise<() => void> {
  const { worktree, adminDir, privateDir } = placesOf(project, task);
  const pointers = pointerContents({ path: worktree, adminDir });
  const ready = join(privateDir, "ready");
  if (existsSync(ready)) {
    writeAll(privateDir, pointers);
    return () => {};
  }
  const refs = ["refs/tags", branchRef(task.branch), branchRef(task.target)];
  const [config, packedRefs] = await Promise.all([
    readGitConfig(git),
    git.run(["for-each-ref", "--format=%(objectname) %(refname)", ...refs]),
  ]);
  const [common, own] = [join(privateDir, "common"), join("worktrees", basename(adminDir))];
  rmSync(privateDir, { recursive: true, force: true });
  mkdirSync(join(common, "refs", "heads"), { recursive: true });
  writeAll(privateDir, pointers);
  writeAll(common, {
    config: privateConfig(config, project),
    // Nothing is checked out in the common directory, so the agent may check out any branch.
    HEAD: "ref: refs/heads/lazy-unborn\n",
    "packed-refs": `${packedRefs}\n`,
    shallow: readText(join(project.gitDir, "shallow")),
    "info/exclude": excludes(config, project),
    "info/attributes": readText(join(project.gitDir, "info", "attributes")),
    "objects/info/alternates": `${BORROWED_OBJECTS}\n`,
    [join(own, "HEAD")]: `ref: ${branchRef(task.branch)}\n`,
    [join(own, "commondir")]: pointers.commondir,
    [join(own, "gitdir")]: pointers.gitdir,
  });
  return () => {
    copyFileSync(join(adminDir, "index"), join(common, own, "index"), constants.COPYFILE_EXCL);
    const included = includedPaths(adminDir).map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`);
    if (included.length > 0) appendFileSync(join(common, "info", "exclude"), `\n${included.join("")}`);
    writeFileSync(ready, "");
  };
}
