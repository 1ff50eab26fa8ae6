import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { refused } from "../common/errors.ts";
import { readText, unlessMissing } from "../common/files.ts";
import type { Project } from "../config/project.ts";
import { type ConfigEntry, parseConfigFile } from "./config-file.ts";
import { Git, type ObjectId } from "./git.ts";

/** A submodule, at any depth, as one commit of the project records it. */
export interface Submodule {
  /** Relative to the top of the project. */
  path: string;
  commit: ObjectId;
  /** Where git keeps its repository, relative to a checkout's own git directory: `modules/a/modules/b`. */
  place: string;
  /** The project's own repository for it, unless the user never initialised it. */
  store?: string;
}

/** A task's own repository for a submodule. It starts with no objects, and borrows the project's. */
export interface SubmoduleSeed {
  /** Where the borrowed objects are, if anywhere. */
  objects: string | null;
  head: ObjectId;
  /** The content of the lender's `shallow` file. */
  shallow: string;
  settings: ConfigEntry[];
}

const MAX_SUBMODULES = 1000;

/** A name or path from `.gitmodules` becomes a path on disk, so it must stay below where it starts. */
function staysBelow(path: string): boolean {
  return !path.includes("\0") && path.split(/[/\\]/).every((part) => !/^(|\.\.?|\.git)$/i.test(part));
}

/** The names in a `.gitmodules` file, by path. No name may lie in another's git directory. */
function namesByPath(content: Uint8Array): Map<string, string> {
  const names = new Map<string, string>();
  for (const [key, value] of parseConfigFile(content) ?? []) {
    const [name, path] = [/^submodule\.(.+)\.path$/.exec(key)?.[1], value.replace(/\/$/, "")];
    if (name && staysBelow(name) && staysBelow(path)) names.set(path, name);
  }
  const all = new Set([...names.values()].map((name) => name.toLowerCase()));
  const isInAnother = (name: string): boolean =>
    name.includes("/") && (all.has(dirname(name)) || isInAnother(dirname(name)));
  return new Map([...names].filter(([, name]) => !isInAnother(name.toLowerCase())));
}

/** The submodules that `commit` both lists in `.gitmodules` and holds. */
async function readList(git: Git, commit: string): Promise<{ name: string; path: string; commit: ObjectId }[]> {
  const blob = /^100\d+ blob (\w+)/.exec(await git.run(["ls-tree", commit, "--", ".gitmodules"]))?.[1];
  if (!blob) return [];
  const names = namesByPath((await git.result(["cat-file", "blob", blob])).stdout);
  if (names.size === 0) return [];
  if (names.size > MAX_SUBMODULES) throw refused(`.gitmodules lists more than ${MAX_SUBMODULES} submodules`);
  return (await git.fields(["ls-tree", "-z", commit, "--", ...names.keys()])).flatMap((entry) => {
    const [, id = "", path = ""] = /^160000 commit (\w+)\t(.*)$/s.exec(entry) ?? [];
    const name = names.get(path);
    return name ? [{ name, path, commit: id }] : [];
  });
}

/** Git for one of the project's own repositories, by its git directory. It must not be used on files. */
export function storeGit(project: Project, store: string): Git {
  return new Git({ cwd: store, gitDir: store, env: project.env });
}

export function hasCommit(git: Git, commit: string): Promise<boolean> {
  return git.test(["rev-parse", "-q", "--verify", `${commit}^{commit}`]);
}

/** A repository of the user's, and the folder in which they have it checked out, if they do. */
interface Home {
  store: string;
  folder?: string;
}

/**
 * The user's own repository for the submodule `name`. Its folder comes from the user's `.gitmodules`, never from a
 * task's, which could name any other clone that lies in the project.
 */
function homeOf(parent: Home, name: string): Home | undefined {
  const listed = parent.folder && unlessMissing(() => readFileSync(join(parent.folder ?? "", ".gitmodules")));
  const path = listed && [...namesByPath(listed)].find(([, each]) => each === name)?.[0];
  const folder = parent.folder && path ? join(parent.folder, path) : undefined;
  const pointer =
    folder && statSync(join(folder, ".git"), { throwIfNoEntry: false })?.isFile() && readText(join(folder, ".git"));
  const own = folder && resolve(folder, /^gitdir: (.*)/.exec(pointer || "")?.[1] ?? ".git");
  const store = [own, join(parent.store, "modules", name)].find(
    (dir) => dir && existsSync(join(dir, "objects")) && existsSync(join(dir, "HEAD")),
  );
  return store ? { store: realpathSync(store), folder } : undefined;
}

/** Every submodule of `commit`, parents first. One that has no store, or whose store lacks it, hides its own. */
export function listSubmodules(project: Project, commit: string): Promise<Submodule[]> {
  const below = async (parent: Submodule, home: Home): Promise<Submodule[]> => {
    const lists = (await readList(storeGit(project, home.store), parent.commit)).map(async (entry) => {
      const own = homeOf(home, entry.name);
      const [path, place] = [join(parent.path, entry.path), join(parent.place, "modules", entry.name)];
      const submodule = { path, place, commit: entry.commit, store: own?.store };
      const isReadable = own && (await hasCommit(storeGit(project, own.store), entry.commit));
      return [submodule, ...(isReadable ? await below(submodule, own) : [])];
    });
    return (await Promise.all(lists)).flat();
  };
  return below({ path: "", place: "", commit }, { store: project.gitDir, folder: project.root });
}
