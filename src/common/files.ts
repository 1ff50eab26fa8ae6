import {
  closeSync,
  constants,
  fstatSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { errorCode, refused } from "./errors.ts";

/** Runs `read`, taking a missing file for an answer. */
export function unlessMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** A user's text file, without its byte-order mark; undefined if it is missing. */
export function readText(path: string): string | undefined {
  return unlessMissing(() => new TextDecoder().decode(readFileSync(path)));
}

/** Reads a file that an agent could have swapped for a symlink, a pipe or something huge; undefined if it is missing. */
export function readUntrusted(path: string, limit: number): Buffer | undefined {
  const fd = unlessMissing(() => openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK));
  if (fd === undefined) return undefined;
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile() || stats.size > limit) throw refused(`${path} is not a regular file of at most ${limit} bytes`);
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Replaces a file so that a crash leaves the old content or the new, never a part. */
export function writeAtomic(path: string, content: string | Uint8Array, mode: number = 0o600): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const temporary = `${path}.${crypto.randomUUID()}.tmp`;
  const fd = openSync(temporary, "wx", mode);
  try {
    writeFileSync(fd, content);
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
  renameSync(temporary, path);
}
