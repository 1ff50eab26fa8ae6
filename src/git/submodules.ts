import { parseConfigFile } from "./config-file.ts";
import type { Git, ObjectId } from "./git.ts";

/** A submodule as one commit of its parent records it. */
export interface Submodule {
  name: string;
  path: string;
  commit: ObjectId;
}

/** A name or path from `.gitmodules` becomes a path on disk, so it must stay below where it starts. */
function staysBelow(path: string): boolean {
  return !path.includes("\0") && path.split(/[/\\]/).every((part) => !/^(|\.\.?|\.git)$/i.test(part));
}

/** The submodules that `commit` both lists in `.gitmodules` and holds. */
export async function readSubmoduleList(git: Git, commit: string): Promise<Submodule[]> {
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
