import { join } from "node:path";
import { refused } from "../common/errors.ts";
import { count, keepFirst } from "../common/text.ts";
import { type Change, type Changes, changesInHistory } from "../git/changes.ts";
import type { GitConfig } from "../git/config.ts";
import { type FilteredChange, mayBeFiltered, ScratchTree } from "../git/filters.ts";
import type { ObjectId } from "../git/git.ts";
import { importLfsObject, lfsStorage, readPointerBlob } from "../git/lfs.ts";
import { placesOf } from "../runner/places.ts";
import type { Task } from "../store/tasks.ts";
import type { Reader } from "./core.ts";

export interface Merged {
  task: Task;
  config: GitConfig;
  /** The target's tip, the tree that would follow it, and their difference. */
  from: ObjectId;
  tree: ObjectId;
  changes: Changes;
  /** The task's tip, if its commits land too. */
  history?: ObjectId;
}

function refuse(files: Change[], message: (files: string) => string, hint: string): void {
  const paths = [...new Set(files.map(({ path }) => path))];
  if (paths.length === 0) return;
  throw refused(message(count(paths.length, "file")), {
    code: "lfs",
    details: keepFirst(paths),
    hint: `Nothing was changed. ${hint}`,
  });
}

const isConfigured = (config: GitConfig, filter: string): boolean =>
  Boolean(config.get(`filter.${filter}.clean`) || config.get(`filter.${filter}.process`));

/** Brings in the objects that new pointers name, and returns the files that are content rather than pointers. */
async function sortOutLfs(
  { project, git }: Reader,
  { task, config, from }: Merged,
  files: FilteredChange[],
): Promise<FilteredChange[]> {
  const storage = lfsStorage(project.gitDir, config);
  const own = lfsStorage(join(placesOf(project, task).privateDir, "common"));
  const [raw, damaged, missing] = [[], [], []] as [FilteredChange[], Change[], Change[]];
  let targetListing: Promise<string> | undefined;
  for (const file of files) {
    const pointer = await readPointerBlob(git, file.id);
    if (!pointer) raw.push(file);
    else if (pointer === "damaged") damaged.push(file);
    else if (!(await importLfsObject(own, storage, pointer))) {
      // A copy of a pointer that the target has needs no content here, any more than the original does.
      targetListing ??= git.run(["ls-tree", "-r", "--object-only", from]);
      if (!(await targetListing).includes(file.id)) missing.push(file);
    }
  }
  const back = `Have its agent put the real content there, or restore the pointer, with \`lazy unblock ${task.code}\`.`;
  refuse(damaged, (some) => `${task.code} edited the Git LFS pointer, not the content, of ${some}`, back);
  refuse(
    missing,
    (some) => `the Git LFS content of ${some} in ${task.code} is not on this machine`,
    `If it is on the server, run \`git lfs fetch origin ${task.branch}\`. ${back}`,
  );
  return raw;
}

/**
 * The tree as `git add` in the user's checkout would have made it. No filter runs in a task, so what it wrote to a
 * Git LFS path is raw content, and what it wrote to an encrypted path is plain text.
 */
export async function applyFilters(reader: Reader, merged: Merged): Promise<ObjectId> {
  const { project, git } = reader;
  const { task, config, from, tree, changes, history } = merged;
  const earlier = history ? (await changesInHistory(git, from, history)).written : [];
  const checkouts = [project.root, placesOf(project, task).worktree];
  if (!mayBeFiltered(project.gitDir, checkouts, [...changes.written, ...earlier])) return tree;
  using scratch = await ScratchTree.of(git, tree);
  const touched = await scratch.filtered([...changes.written, ...earlier]);
  // A file that was only moved is clean already, and a second encryption would ruin it.
  const written = touched.filter(({ id, filter }) => filter === "lfs" || !changes.replaced.has(id));
  const lfs = written.filter(({ filter }) => filter === "lfs");
  const rawLfs = await sortOutLfs(reader, merged, lfs);
  // A parent's own accept filters the whole of its work, once.
  if (task.parent) return tree;
  const hasLfs = isConfigured(config, "lfs") && (await git.result(["lfs", "version"], { allow: [1] })).code === 0;
  if (!hasLfs) {
    const needing = isConfigured(config, "lfs") ? lfs : rawLfs;
    refuse(
      needing,
      (some) => `${task.code} changes ${some} kept in Git LFS, and git-lfs is not set up`,
      "Install git-lfs, run `git lfs install`, and accept again.",
    );
  }
  const others = written.filter(({ filter }) => filter !== "lfs" && isConfigured(config, filter));
  const cleaned: Change[] = [];
  for (const file of [...rawLfs, ...others]) {
    const id = await scratch.clean(file);
    if (id !== file.id) cleaned.push({ ...file, id });
  }
  if (history)
    refuse(
      cleaned,
      (some) => `the commits of ${task.code} hold the raw content of ${some} that a git filter should store`,
      "Accept without --merge, which filters them.",
    );
  return cleaned.length > 0 ? await scratch.with(cleaned) : tree;
}
