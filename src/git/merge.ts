import { type Git, gitFailure, OBJECT_ID, type ObjectId } from "./git.ts";

export interface Merge {
  tree: ObjectId;
  /** Empty when the merge is clean. */
  conflicts: string[];
}

/** Merges two commits among the objects alone: no work tree, index or ref is touched. */
export async function mergeTrees(git: Git, ours: ObjectId, theirs: ObjectId): Promise<Merge> {
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
  const { code, stdout, stderr } = await git.result(args, { allow: [1] });
  const [tree = "", ...files] = stdout.toString().split("\0").filter(Boolean);
  // Exit code 1 also stands for some errors, which print no tree.
  if (!OBJECT_ID.test(tree)) throw gitFailure(args, stderr);
  // A conflict between renamed folders can leave no file unmerged.
  return { tree, conflicts: code === 0 ? [] : files.length > 0 ? files : ["(a renamed folder)"] };
}
