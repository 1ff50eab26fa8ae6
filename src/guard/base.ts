import { Git } from "../git/git.ts";
import { readSubmoduleList } from "../git/submodules.ts";
import type { TaskTree } from "./tree.ts";

/**
 * What a task's base branch holds, read from the project's objects. The point where the task forked counts too, so that
 * a submodule which the base has since dropped is not taken for the task's making. Each yes is remembered, which
 * keeps git out of the scans of an ordinary project.
 */
export class Base {
  private readonly held = new Set<string>();
  private readonly submodules = new Set<string>();

  /** Whether `look` says yes for the base's tip or the fork point. */
  private async ask(tree: TaskTree, look: (git: Git, commit: string) => Promise<boolean>): Promise<boolean> {
    const git = new Git({ cwd: tree.project.root, gitDir: tree.project.gitDir, env: tree.project.env });
    if (await look(git, tree.base)) return true;
    const fork = await git.run(["merge-base", tree.base, `refs/heads/${tree.branch}`], { allow: [1] });
    return fork !== "" && look(git, fork);
  }

  private async holds(
    tree: TaskTree,
    key: string,
    look: (git: Git, commit: string) => Promise<boolean>,
  ): Promise<boolean> {
    if (!this.held.has(key) && (await this.ask(tree, look))) this.held.add(key);
    return this.held.has(key);
  }

  has(tree: TaskTree, path: string): Promise<boolean> {
    return this.holds(tree, path, async (git, commit) => (await git.run(["ls-tree", commit, "--", path])) !== "");
  }

  hasLink(tree: TaskTree, path: string, target: string): Promise<boolean> {
    return this.holds(tree, `${path}\0${target}`, async (git, commit) => {
      const blob = /^120000 blob (\w+)/.exec(await git.run(["ls-tree", commit, "--", path]))?.[1];
      return blob !== undefined && (await git.run(["cat-file", "blob", blob])) === target;
    });
  }

  /** The path of the base's submodule that is, or holds, `folder`. */
  async submoduleAround(tree: TaskTree, folder: string): Promise<string | undefined> {
    const find = (): string | undefined => [...this.submodules].find((path) => `${folder}/`.startsWith(`${path}/`));
    if (find() === undefined) {
      await this.ask(tree, async (git, commit) => {
        for (const { path } of await readSubmoduleList(git, commit)) this.submodules.add(path);
        return find() !== undefined;
      });
    }
    return find();
  }
}
