import { closeSync, constants, lstatSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readUntrusted } from "../common/files.ts";
import { type Finding, REPAIR_FIX } from "./finding.ts";
import { moveAside } from "./quarantine.ts";
import type { TaskTree } from "./tree.ts";

/** Exactly what the three files that lead git from a worktree to its repository must hold. */
export function pointerContents(tree: Pick<TaskTree, "path" | "adminDir">): {
  dotGit: string;
  commondir: string;
  gitdir: string;
} {
  return { dotGit: `gitdir: ${tree.adminDir}\n`, commondir: "../..\n", gitdir: `${join(tree.path, ".git")}\n` };
}

/** The text of one of git's one-line files; undefined if it is missing or anything but a small regular file. */
export function readPointer(path: string): string | undefined {
  try {
    return readUntrusted(path, 8192)?.toString();
  } catch {
    return undefined;
  }
}

function wrongPointers(tree: TaskTree): [path: string, content: string][] {
  const { dotGit, commondir, gitdir } = pointerContents(tree);
  const files: [string, string][] = [
    [join(tree.path, ".git"), dotGit],
    [join(tree.adminDir, "commondir"), commondir],
    [join(tree.adminDir, "gitdir"), gitdir],
  ];
  return files.filter(([path, content]) => readPointer(path) !== content);
}

/** The worktree or its git directory, if it is gone or was swapped for a link. */
export function lostFolders(tree: TaskTree): string[] {
  return [tree.path, tree.adminDir].filter((path) => !lstatSync(path, { throwIfNoEntry: false })?.isDirectory());
}

export function inspectPointers(tree: TaskTree): Finding[] {
  const lost = lostFolders(tree).map(
    (path): Finding => ({
      guard: "pointer",
      path,
      detail: `${path} is missing, or is no longer a folder`,
      fix: `Put it back, or run \`lazy shell ${tree.code} -- true\` to rebuild it from the task's branch.`,
      repairable: false,
    }),
  );
  if (lost.length > 0) return lost;
  return wrongPointers(tree).map(([path]) => ({
    guard: "pointer",
    path,
    detail: `${path} differs from what lazy created`,
    fix: REPAIR_FIX,
    repairable: true,
  }));
}

/** Writes in place where it can: replacing a file drops the read-only mount over it in a running container. */
export function restoreFile(path: string, content: string): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  // A hard link would carry the write into another file.
  const inPlace = !stats || (stats.isFile() && stats.nlink === 1 && (stats.mode & 0o600) === 0o600);
  const kept = inPlace ? undefined : moveAside(path);
  const { O_WRONLY, O_CREAT, O_TRUNC, O_NOFOLLOW, O_NONBLOCK } = constants;
  const fd = openSync(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_NONBLOCK, 0o644);
  try {
    writeFileSync(fd, content);
  } finally {
    closeSync(fd);
  }
  return kept;
}

export function repairPointers(tree: TaskTree): string[] {
  return wrongPointers(tree).map(([path, content]) => {
    const kept = restoreFile(path, content);
    return `lazy restored ${path}, which had been changed${kept ? `; what was there is now ${kept}` : ""}.`;
  });
}
