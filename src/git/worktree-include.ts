import {
  constants,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { readText } from "../common/files.ts";
import type { Project } from "../config/project.ts";
import { Git } from "./git.ts";

/** False if the task's branch has the path itself, or a link or a file on the way to it. */
function hasRoom(worktree: string, path: string): boolean {
  let place = worktree;
  for (const name of path.split("/")) {
    place = join(place, name);
    const stats = lstatSync(place, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return !stats;
  }
  return false;
}

/** In a worktree's git directory: the files that were copied in, which must never land. */
const INCLUDED_LIST = "lazy-included";

export function includedPaths(adminDir: string): string[] {
  return readText(join(adminDir, INCLUDED_LIST))?.split("\0").filter(Boolean) ?? [];
}

/**
 * Copies the untracked files that the project root's `.worktreeinclude` matches into the new worktree of `git`. One that
 * is not ignored there would be committed with the task's work, so it is `skipped`.
 */
export async function copyIncluded(project: Project, git: Git): Promise<{ copied: string[]; skipped: string[] }> {
  const { cwd: worktree, gitDir = "" } = git.place;
  const patterns = join(project.root, ".worktreeinclude");
  if (!existsSync(patterns)) return { copied: [], skipped: [] };
  const root = new Git({ cwd: project.root, env: project.env });
  const matches = await root.fields(["ls-files", "-z", "--others", "--ignored", `--exclude-from=${patterns}`]);
  // An entry that ends in a slash is a whole repository.
  const paths = matches.filter((path) => !path.endsWith("/") && !path.startsWith(".lazy/") && hasRoom(worktree, path));
  // The prefix keeps a name that starts with a colon from being taken for a pattern's flags.
  const stdin = paths.map((path) => `./${path}\0`).join("");
  const answers = await git.fields(["check-ignore", "--no-index", "-z", "--stdin"], {
    stdin,
    allow: [1],
    env: { GIT_LITERAL_PATHSPECS: "0" },
  });
  const ignored = new Set(answers.map((path) => path.slice(2)));
  for (const path of ignored) {
    const [source, destination] = [join(project.root, path), join(worktree, path)];
    mkdirSync(dirname(destination), { recursive: true });
    const link = lstatSync(source).isSymbolicLink() ? readlinkSync(source) : undefined;
    const staysValid = link !== undefined && !isAbsolute(link) && ignored.has(join(dirname(path), link));
    // A link to a file that stays behind, such as a shared `.env`, would lead nowhere in a container.
    if (link === undefined || (!staysValid && statSync(source, { throwIfNoEntry: false })?.isFile())) {
      copyFileSync(source, destination, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    } else symlinkSync(link, destination);
  }
  writeFileSync(join(gitDir, INCLUDED_LIST), [...ignored].join("\0"));
  return { copied: [...ignored], skipped: paths.filter((path) => !ignored.has(path)) };
}
