import type { Git, ObjectId } from "../git/git.ts";

/** The files that existed at `from`, match a protected pattern, and differ at `to`. */
export async function protectedEdits(git: Git, patterns: string[], from: ObjectId, to: ObjectId): Promise<string[]> {
  if (patterns.length === 0) return [];
  const globs = patterns
    .map((pattern) => pattern.replace(/^\.?\/|\/$/g, ""))
    .flatMap((pattern) => [pattern, `${pattern}/**`])
    .map((pattern) => new Bun.Glob(pattern));
  const edited = await git.fields(["diff-tree", "-r", "-z", "--name-only", "--diff-filter=a", from, to]);
  return edited.filter((path) => globs.some((glob) => glob.match(path)));
}
