import {
  closeSync,
  constants,
  createReadStream,
  createWriteStream,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { unlessMissing } from "../common/files.ts";
import type { GitConfig } from "./config.ts";
import { type Git, gitFailure, type ObjectId } from "./git.ts";

/** Git LFS takes nothing larger for a pointer. */
const POINTER_LIMIT = 1024;

const POINTER_START = "version https://git-lfs.github.com/spec/v1\n";
const POINTER_REST = /^(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)\n?$/;

export interface LfsPointer {
  oid: string;
  size: number;
}

/** The object that a blob points to. "damaged" is a pointer that someone edited as if it were the content. */
function parsePointer(start: string): LfsPointer | "damaged" | undefined {
  if (!start.startsWith(POINTER_START)) return undefined;
  const [, oid, size] = POINTER_REST.exec(start.slice(POINTER_START.length)) ?? [];
  return oid ? { oid, size: Number(size) } : "damaged";
}

export function lfsStorage(gitDir: string, config?: GitConfig): string {
  return resolve(gitDir, config?.get("lfs.storage") ?? "lfs");
}

function lfsObjectPath(storage: string, oid: string): string {
  return join(storage, "objects", oid.slice(0, 2), oid.slice(2, 4), oid);
}

/** Copies an object from a storage that an agent wrote, if it is there and is what its name says. */
export async function importLfsObject(from: string, into: string, { oid, size }: LfsPointer): Promise<boolean> {
  const [source, destination] = [lfsObjectPath(from, oid), lfsObjectPath(into, oid)];
  if (existsSync(destination)) return true;
  if (unlessMissing(() => realpathSync(source)) !== source) return false;
  const fd = openSync(source, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const stats = fstatSync(fd);
  if (!stats.isFile() || stats.size !== size) {
    closeSync(fd);
    return false;
  }
  mkdirSync(dirname(destination), { recursive: true });
  const temporary = `${destination}.${crypto.randomUUID()}.tmp`;
  const hash = new Bun.CryptoHasher("sha256");
  try {
    const content = createReadStream(source, { fd, end: size }).on("data", (chunk) => hash.update(chunk));
    await pipeline(content, createWriteStream(temporary, { flush: true }));
    if (hash.digest("hex") !== oid) return false;
    renameSync(temporary, destination);
    return true;
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** The pointer that a blob is, if it is one. Only its start is read. */
export async function readPointerBlob(git: Git, blob: ObjectId): Promise<ReturnType<typeof parsePointer>> {
  const child = git.spawn(["cat-file", "blob", blob]);
  let start = Buffer.alloc(0);
  for await (const chunk of child.stdout) {
    start = Buffer.concat([start, chunk]);
    if (start.length > POINTER_LIMIT) break;
  }
  if (start.length > POINTER_LIMIT) child.kill();
  else if ((await child.exited) !== 0) throw gitFailure(["cat-file"], await new Response(child.stderr).text());
  return parsePointer(start.toString("latin1", 0, POINTER_LIMIT + 1));
}
