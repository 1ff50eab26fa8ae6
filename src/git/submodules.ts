import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Project } from "../config/project.ts";
import { parseConfigFile } from "./config-file.ts";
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

/** A name or path from `.gitmodules` becomes a path on disk, so it must stay below where it starts. */
function staysBelow(path: string): boolean {
  return !path.includes("\0") && path.split(/[/\\]/).every((part) => !/^(|\.\.?|\.git)$/i.test(part));
}

/** The submodules that `commit` both lists in `.gitmodules` and holds. */
async function readList(git: Git, commit: string): Promise<{ name: string; path: string; commit: ObjectId }[]> {
  const blob = /^100\d+ blob (\w+)/.exec(await git.run(["ls-tree", commit, "--", ".gitmodules"]))?.[1];
  if (!blob) return [];
  const names = new Map<string, string>();
  for (const [key, value] of parseConfigFile((await git.result(["cat-file", "blob", blob])).stdout) ?? []) {
    const [name, path] = [/^submodule\.(.+)\.path$/.exec(key)?.[1], value.replace(/\/$/, "")];
    if (name && staysBelow(name) && staysBelow(path)) names.set(path, name);
  }
  if (names.size === 0) return [];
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

/** Every submodule of `commit`, parents first. One that has no store, or whose store lacks it, hides its own. */
export async function listSubmodules(project: Project, commit: string): Promise<Submodule[]> {
  const below = async (parent: Submodule & { store: string }): Promise<Submodule[]> => {
    const lists = (await readList(storeGit(project, parent.store), parent.commit)).map(async (entry) => {
      const [path, place] = [join(parent.path, entry.path), join(parent.place, "modules", entry.name)];
      const found = [join(parent.store, "modules", entry.name), join(project.root, path, ".git")].find((dir) =>
        existsSync(join(dir, "objects")),
      );
      const store = found && realpathSync(found);
      const submodule = { path, place, commit: entry.commit, store };
      if (!store || !(await hasCommit(storeGit(project, store), entry.commit))) return [submodule];
      return [submodule, ...(await below({ ...submodule, store }))];
    });
    return (await Promise.all(lists)).flat();
  };
  return below({ path: "", place: "", commit, store: project.gitDir });
}
