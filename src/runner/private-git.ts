import { constants, copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readText } from "../common/files.ts";
import type { Project } from "../config/project.ts";
import type { Mount } from "../docker/containers.ts";
import { type GitConfig, readGitConfig } from "../git/config.ts";
import { type ConfigEntry, formatConfigFile } from "../git/config-file.ts";
import type { Git } from "../git/git.ts";
import { FALLBACK_IDENTITY, userIdentity } from "../git/identity.ts";
import { branchRef } from "../git/refs.ts";
import { pointerContents } from "../guard/pointers.ts";
import type { Task } from "../store/tasks.ts";
import { type Places, placesOf } from "./places.ts";

const BORROWED_OBJECTS = "/lazy/objects";

/** Settings that decide how files and objects are read. No other is copied, so no token, hook or key can come along. */
const CARRIED_SETTINGS = [
  "core.filemode",
  "core.symlinks",
  "core.ignorecase",
  "core.autocrlf",
  "core.eol",
  "core.precomposeunicode",
  "extensions.objectformat",
];

export const bind = (Source: string, Target: string, ReadOnly: boolean): Mount => ({
  Type: "bind",
  Source,
  Target,
  ReadOnly,
});

/** The container sees its private git directory at the real one's path, and the real objects read-only. */
export function gitMounts(project: Project, { worktree, adminDir, privateDir }: Places): Mount[] {
  return [
    bind(join(privateDir, "common"), project.gitDir, false),
    bind(join(project.gitDir, "objects"), BORROWED_OBJECTS, true),
    bind(join(privateDir, "dotGit"), join(worktree, ".git"), true),
    bind(join(privateDir, "commondir"), join(adminDir, "commondir"), true),
    bind(join(privateDir, "gitdir"), join(adminDir, "gitdir"), true),
  ];
}

function privateConfig(config: GitConfig, project: Project): string {
  const { name, email } = userIdentity(config, project.env) ?? FALLBACK_IDENTITY;
  return formatConfigFile([
    ["core.repositoryformatversion", "1"],
    ["core.logallrefupdates", "true"],
    // The host owns housekeeping, and an index with stat data from the host must be good in the container too.
    ["gc.auto", "0"],
    ["core.checkstat", process.platform === "linux" ? "default" : "minimal"],
    ["user.name", name],
    ["user.email", email],
    ...CARRIED_SETTINGS.flatMap((key): ConfigEntry[] => (config.has(key) ? [[key, config.get(key) ?? ""]] : [])),
  ]);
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
    "objects/info/alternates": `${BORROWED_OBJECTS}\n`,
    [join(own, "HEAD")]: `ref: ${branchRef(task.branch)}\n`,
    [join(own, "commondir")]: pointers.commondir,
    [join(own, "gitdir")]: pointers.gitdir,
  });
  return () => {
    copyFileSync(join(adminDir, "index"), join(common, own, "index"), constants.COPYFILE_EXCL);
    writeFileSync(ready, "");
  };
}
