import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type { Project } from "../config/project.ts";
import { Git } from "./git.ts";

/** Makes the folders above `path`. False if the task's branch has a link or a file in the way, or the path itself. */
function makeRoom(worktree: string, path: string): boolean {
  let dir = worktree;
  for (const name of path.split("/").slice(0, -1)) {
    dir = join(dir, name);
    const stats = lstatSync(dir, { throwIfNoEntry: false });
    if (!stats) mkdirSync(dir);
    else if (!stats.isDirectory()) return false;
  }
  return !lstatSync(join(worktree, path), { throwIfNoEntry: false });
}

/** Copies the untracked files that the project root's `.worktreeinclude` matches into a new worktree; returns them. */
export async function copyIncluded(project: Project, worktree: string): Promise<string[]> {
  const patterns = join(project.root, ".worktreeinclude");
  if (!existsSync(patterns)) return [];
  const git = new Git({ cwd: project.root, env: project.env });
  const matches = await git.fields(["ls-files", "-z", "--others", "--ignored", `--exclude-from=${patterns}`]);
  // An entry that ends in a slash is a whole repository.
  const paths = matches.filter((path) => !path.endsWith("/") && !path.startsWith(".lazy/"));
  const included = new Set(paths);
  return paths.filter((path) => {
    if (!makeRoom(worktree, path)) return false;
    const [source, destination] = [join(project.root, path), join(worktree, path)];
    const link = lstatSync(source).isSymbolicLink() ? readlinkSync(source) : undefined;
    const staysValid = link !== undefined && !isAbsolute(link) && included.has(join(dirname(path), link));
    // A link to a file that stays behind, such as a shared `.env`, would lead nowhere in a container.
    if (link === undefined || (!staysValid && statSync(source, { throwIfNoEntry: false })?.isFile())) {
      copyFileSync(source, destination, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    } else symlinkSync(link, destination);
    return true;
  });
}
