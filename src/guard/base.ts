import type { Git } from "../git/git.ts";
import { branchRef, resolveAll } from "../git/refs.ts";
import { hasCommit, listSubmodules, type Submodule, storeGit } from "../git/submodules.ts";
import type { TaskTree } from "./tree.ts";

interface Snapshot {
  commit: string;
  submodules: Submodule[];
}

/**
 * What a task's base branch holds, its submodules' files included, read from the project's objects during one scan.
 * The point where the task forked counts too, so that what the base has since dropped is not taken for the task's.
 */
export class Base {
  private snapshots?: Promise<Snapshot[]>;

  /** `facts` keeps each yes from scan to scan, which keeps git out of an ordinary project's scans. */
  constructor(
    private readonly tree: TaskTree,
    private readonly facts: Set<string>,
  ) {}

  private async readSnapshots(): Promise<Snapshot[]> {
    const { project, base, branch } = this.tree;
    const git = storeGit(project, project.gitDir);
    const [tip, own] = await resolveAll(git, [base, branchRef(branch)]);
    const fork = tip && own && (await git.run(["merge-base", tip, own], { allow: [1] }));
    // If the base was deleted, the user's own checkout is the best witness of what belongs to the project.
    const commits = [...new Set([tip ?? "HEAD", fork || undefined])].filter((commit) => commit !== undefined);
    return Promise.all(commits.map(async (commit) => ({ commit, submodules: await listSubmodules(project, commit) })));
  }

  private async holds(fact: string, look: (snapshot: Snapshot) => Promise<boolean>): Promise<boolean> {
    if (this.facts.has(fact)) return true;
    this.snapshots ??= this.readSnapshots();
    for (const snapshot of await this.snapshots) if (await look(snapshot)) return this.facts.add(fact).has(fact);
    return false;
  }

  /** The `ls-tree` line for `path`, from whichever repository holds it. */
  private async entry(snapshot: Snapshot, path: string): Promise<{ git: Git; line: string } | undefined> {
    const { project } = this.tree;
    const inside = snapshot.submodules.findLast((submodule) => path.startsWith(`${submodule.path}/`));
    const git = storeGit(project, inside?.store ?? project.gitDir);
    if (inside && !(inside.store && (await hasCommit(git, inside.commit)))) return undefined;
    const line = await git.run([
      "ls-tree",
      (inside ?? snapshot).commit,
      "--",
      path.slice(inside ? inside.path.length + 1 : 0),
    ]);
    return line ? { git, line } : undefined;
  }

  has(path: string): Promise<boolean> {
    return this.holds(`file\0${path}`, async (snapshot) => (await this.entry(snapshot, path)) !== undefined);
  }

  hasLink(path: string, target: string): Promise<boolean> {
    return this.holds(`link\0${path}\0${target}`, async (snapshot) => {
      const entry = await this.entry(snapshot, path);
      const blob = /^120000 blob (\w+)/.exec(entry?.line ?? "")?.[1];
      return blob !== undefined && (await entry?.git.run(["cat-file", "blob", blob])) === target;
    });
  }

  /**
   * A submodule that was moved is known by the `place` of its repository. Below one that the user never initialised,
   * any folder may be a submodule of that one.
   */
  hasSubmodule(folder: string, place?: string): Promise<boolean> {
    return this.holds(`submodule\0${folder}\0${place}`, async ({ submodules }) =>
      submodules.some(
        ({ path, place: own, store }) => path === folder || own === place || (!store && folder.startsWith(`${path}/`)),
      ),
    );
  }
}
