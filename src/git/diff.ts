import type { Git, ObjectId } from "./git.ts";

export interface ChangedFile {
  path: string;
  /** Set for a rename. */
  oldPath: string | null;
  status: "added" | "deleted" | "modified" | "renamed";
  /** Null for a binary file. */
  additions: number | null;
  deletions: number | null;
}

const STATUS: Record<string, ChangedFile["status"]> = { A: "added", D: "deleted", R: "renamed" };

/** Plumbing, so that none of the user's diff settings or programs apply. */
const DIFF = ["diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv"];

export async function changedFiles(git: Git, from: ObjectId, to: ObjectId): Promise<ChangedFile[]> {
  const fields = (await git.fields([...DIFF, "-z", "--raw", "--numstat", from, to])).values();
  const next = (): string => fields.next().value ?? "";
  const files: ChangedFile[] = [];
  let counted = 0;
  // Git lists every file's status first, and then the same files' line counts.
  for (const field of fields) {
    if (field.startsWith(":")) {
      const status = STATUS[field.split(" ")[4]?.[0] ?? ""] ?? "modified";
      const oldPath = status === "renamed" ? next() : null;
      files.push({ path: next(), oldPath, status, additions: null, deletions: null });
      continue;
    }
    const file = files[counted++] as ChangedFile;
    const [added, deleted] = field.split("\t");
    // A rename repeats both of its paths.
    for (let skip = file.oldPath === null ? 0 : 2; skip > 0; skip--) next();
    if (added !== "-") [file.additions, file.deletions] = [Number(added), Number(deleted)];
  }
  return files;
}

/** The bytes of the patch, for the whole change or for some of its paths. */
export async function patchOf(git: Git, from: ObjectId, to: ObjectId, paths: string[] = []): Promise<Buffer> {
  return (await git.result([...DIFF, "-p", from, to, "--", ...paths])).stdout;
}
