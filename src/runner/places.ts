import { lstatSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { refused } from "../common/errors.ts";
import { sha256 } from "../common/text.ts";
import type { Project } from "../config/project.ts";
import type { Task } from "../store/tasks.ts";

/** Every path and name that belongs to one task. */
export interface Places {
  worktree: string;
  /** The worktree's own git directory. */
  adminDir: string;
  /** Holds the container's private git directory, and the read-only pointer files. */
  privateDir: string;
  /** Sessions and quarantines, once the worktree is gone. */
  archive: string;
  /** Where the worktree waits to be deleted. */
  trash: string;
  /** The prefix of the refs that keep whatever would otherwise be lost. */
  refs: string;
  /** Names its container or its socket. A copy of the repository has the same tasks, so it depends on the place too. */
  sandbox: string;
}

export function placesOf(project: Project, { id, code }: Pick<Task, "id" | "code">): Places {
  const name = `${code}-${id}`;
  return {
    worktree: join(project.worktreesDir, code),
    adminDir: join(project.gitDir, "worktrees", `lazy-${name}`),
    privateDir: join(project.stateDir, "git", id),
    archive: join(project.stateDir, "archive", name),
    trash: join(project.worktreesDir, `.trash-${id}`),
    refs: `refs/lazy/${name}`,
    sandbox: sha256(`${project.id} ${id}`).slice(0, 12),
  };
}

/** A socket in a folder that only this user can enter. The folder is fixed and short: macOS allows 104 bytes. */
export function socketPath(name: string): string {
  const uid = process.getuid?.();
  const dir = `/tmp/lazy-${uid}`;
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const stats = lstatSync(dir);
  if (!stats.isDirectory() || stats.uid !== uid || stats.mode & 0o077) {
    throw refused(`${dir} must be a folder that only you can enter`, {
      hint: "Remove it, and lazy will make it anew.",
    });
  }
  return join(dir, `${name}.sock`);
}
