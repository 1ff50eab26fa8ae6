import { createReadStream, lstatSync, type Stats } from "node:fs";
import { lstat, readdir, readlink } from "node:fs/promises";
import { join, posix } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Pack, pack } from "tar-stream";
import { errorData, failed } from "../common/errors.ts";
import { readText, unlessMissing } from "../common/files.ts";
import type { Project } from "../config/project.ts";
import { DockerIgnore } from "./dockerignore.ts";

/** The part of the project that a Dockerfile may read. */
export interface Folder {
  project: Project;
  dockerfile: string;
  sources: string[];
}

/** The path above a source's first wildcard; the root if a symbolic link on the way could lead anywhere in it. */
function fixedPart(root: string, source: string): string {
  const names = posix.resolve("/", source).split("/").filter(Boolean);
  const wildcard = names.findIndex((name) => /[*?[]/.test(name));
  const fixed = wildcard < 0 ? names : names.slice(0, wildcard);
  const isLink = (_: string, index: number): boolean =>
    unlessMissing(() => lstatSync(join(root, ...fixed.slice(0, index + 1))))?.isSymbolicLink() ?? false;
  return fixed.some(isLink) ? "" : fixed.join("/");
}

/** Walks only what the Dockerfile reads, so that a build that copies a lockfile does not send node_modules. */
export async function* contextEntries({ project, dockerfile, sources }: Folder): AsyncGenerator<[string, Stats]> {
  const { root } = project;
  const rules = readText(join(root, `${dockerfile}.dockerignore`)) ?? readText(join(root, ".dockerignore"));
  const ignore = new DockerIgnore(rules ?? "");
  const wanted = sources.map((source) => fixedPart(root, source));
  const holds = (folder: string, path: string): boolean => !folder || `${path}/`.startsWith(`${folder}/`);

  async function* walk(folder: string): AsyncGenerator<[string, Stats]> {
    for (const name of (await readdir(join(root, folder))).sort()) {
      const path = posix.join(folder, name);
      const isPrivate = /^\.(git|lazy)$/i.test(name) || [project.gitDir, project.home].includes(join(root, path));
      if (isPrivate || !wanted.some((source) => holds(source, path) || holds(path, source))) continue;
      const excluded = ignore.excludes(path);
      if (excluded && !ignore.hasExceptionBeneath(path)) continue;
      const stats = await lstat(join(root, path));
      if (!excluded) yield [path, stats];
      if (stats.isDirectory()) yield* walk(path);
    }
  }
  yield* walk("");
}

async function addFolder(archive: Pack, folder: Folder): Promise<void> {
  for await (const [name, stats] of contextEntries(folder)) {
    if (archive.destroyed) return;
    const path = join(folder.project.root, name);
    const header = { name, mode: stats.mode & 0o7777, mtime: stats.mtime };
    if (stats.isDirectory()) archive.entry({ ...header, type: "directory" });
    else if (stats.isSymbolicLink()) archive.entry({ ...header, type: "symlink", linkname: await readlink(path) });
    else if (stats.isFile() && name !== folder.dockerfile) {
      await pipeline(createReadStream(path), archive.entry({ ...header, size: stats.size }) as never);
    }
  }
}

/** A build context as a tar stream: `files` by their content, and what `folder` selects. */
export function packContext(files: Record<string, string>, folder?: Folder): Readable {
  const archive = pack();
  const stream = Readable.from(archive as AsyncIterable<Uint8Array>);
  for (const [name, content] of Object.entries(files)) archive.entry({ name, mtime: new Date(0) }, content);
  const unreadable = (error: unknown): void =>
    void stream.destroy(
      failed("the project's files could not be sent to the build", {
        details: [errorData(error).message],
        hint: "Make the file readable, or add it to .dockerignore.",
      }),
    );
  Promise.resolve(folder && addFolder(archive, folder)).then(() => archive.finalize(), unreadable);
  return stream;
}
