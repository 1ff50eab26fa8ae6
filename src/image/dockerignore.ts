import { posix } from "node:path";

interface Rule {
  exception: boolean;
  segments: string[];
}

/** Docker's patterns have no braces and no `!`, which Bun's globs would act on. */
const globs = new Map<string, Bun.Glob>();
function segmentMatches(pattern: string, name: string): boolean {
  const glob = globs.get(pattern) ?? new Bun.Glob(pattern.replace(/(?<!\\)[{}!]/g, "\\$&"));
  globs.set(pattern, glob);
  return glob.match(name);
}

/** How a pattern meets a path: it `covers` the path or a folder above it, or may match something `beneath` it. */
function compare(pattern: string[], path: string[]): { covers: boolean; beneath: boolean } {
  let positions = new Set([0]);
  for (const name of path) {
    const next = new Set<number>();
    for (const at of positions) {
      const segment = pattern[at] ?? "";
      if (segment === "**") {
        next.add(at).add(at + 1);
        if (at + 1 < pattern.length) positions.add(at + 1);
      } else if (segmentMatches(segment, name)) next.add(at + 1);
    }
    if (next.has(pattern.length)) return { covers: true, beneath: true };
    positions = next;
  }
  return { covers: false, beneath: positions.size > 0 };
}

/** The rules of a `.dockerignore`: anchored at the context's root, with the last match winning. */
export class DockerIgnore {
  private readonly rules: Rule[];

  constructor(text: string) {
    const lines = text.split("\n").filter((line) => line.trim() && !line.startsWith("#"));
    this.rules = lines.map((line) => {
      const exception = line.trim().startsWith("!");
      const pattern = posix.normalize(line.trim().slice(Number(exception)).trim());
      // In `**.log`, the two stars cross folders too.
      const segments = pattern.replace(/(^|\/)\*\*(?=[^/*])/g, "$1**/*").split("/");
      return { exception, segments: segments.filter(Boolean) };
    });
  }

  excludes(path: string): boolean {
    const names = path.split("/");
    return this.rules.findLast(({ segments }) => compare(segments, names).covers)?.exception === false;
  }

  /** Whether an excluded folder must be looked into all the same. */
  hasExceptionBeneath(folder: string): boolean {
    return this.rules.some(({ exception, segments }) => exception && compare(segments, folder.split("/")).beneath);
  }
}
