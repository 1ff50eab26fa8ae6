import {
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { readUntrusted, unlessMissing } from "../common/files.ts";
import type { HomeFile } from "../link/protocol.ts";

const MAX_FILE_BYTES = 64 << 20;

type Json = Record<string, unknown>;

const isObject = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function mergeDeep(into: unknown, from: unknown): unknown {
  if (!isObject(into) || !isObject(from)) return from;
  return {
    ...into,
    ...Object.fromEntries(Object.entries(from).map(([key, value]) => [key, mergeDeep(into[key], value)])),
  };
}

/** A file that the agent broke is begun afresh. */
function readJson(path: string): unknown {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch {
    return {};
  }
}

/** The sandbox home: the agent's settings and sessions, in the worktree so that they outlive the container. */
export class Home {
  /** `linkedFrom` is the container's own home, which stays as its image made it but for the links. */
  constructor(
    readonly path: string,
    private readonly linkedFrom: string | undefined,
  ) {}

  async prepare(folders: string[], files: HomeFile[]): Promise<void> {
    this.write({ path: ".gitignore", text: "*\n" });
    for (const folder of folders) await this.link(folder);
    for (const file of files) this.write(file);
  }

  list(glob: string): { path: string; size: number; modifiedAt: number }[] {
    const paths = unlessMissing(() => [...new Bun.Glob(glob).scanSync({ cwd: this.path, dot: true })]) ?? [];
    return paths.map((path) => {
      const { size, mtimeMs } = lstatSync(join(this.path, path));
      return { path, size, modifiedAt: mtimeMs };
    });
  }

  read(path: string): string | undefined {
    return readUntrusted(join(this.path, path), MAX_FILE_BYTES)?.toString();
  }

  write(file: HomeFile): void {
    const path = join(this.path, file.path);
    const content =
      "merge" in file
        ? JSON.stringify(mergeDeep(readJson(path), file.merge), null, 2)
        : "text" in file
          ? file.text
          : Buffer.from(file.base64, "base64");
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new`, content, { mode: "executable" in file && file.executable ? 0o755 : 0o644 });
    renameSync(`${path}.new`, path);
  }

  remove(path: string): void {
    rmSync(join(this.path, path), { force: true });
  }

  private async link(folder: string): Promise<void> {
    const real = join(this.path, folder);
    mkdirSync(real, { recursive: true });
    if (!this.linkedFrom) return;
    const link = join(this.linkedFrom, folder);
    const found = unlessMissing(() => lstatSync(link));
    if (found?.isSymbolicLink() && readlinkSync(link) === real) return;
    // Settings that the image brought are kept, beneath the task's own.
    if (found?.isDirectory()) await cp(link, real, { recursive: true, force: false });
    rmSync(link, { recursive: true, force: true });
    symlinkSync(real, link);
  }
}
