import { closeSync, existsSync, openSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { Env } from "../common/env.ts";
import { errorText, failed } from "../common/errors.ts";
import { readText } from "../common/files.ts";
import { feedAll } from "../common/pipe.ts";
import { readGitConfig } from "../git/config.ts";
import { Git, type GitPlace, type ObjectId } from "../git/git.ts";
import { identityEnv, userIdentity } from "../git/identity.ts";
import { BORROWED_OBJECTS } from "../git/import.ts";
import { followIndex } from "../git/move-branch.ts";
import { branchRef, commitTree, currentBranch, resolveAll, setRefs } from "../git/refs.ts";
import { listEdits, stage } from "../guard/edits.ts";
import { inertSettings, WorktreeGit } from "../guard/handle.ts";
import { describeHead, repairHead } from "../guard/head.ts";
import { borrowObjects } from "../guard/submodule-checkout.ts";
import type { AgentApi, GitState, RepositoryAt, SandboxSetup } from "../link/protocol.ts";
import { containerProcesses } from "./processes.ts";

type Params<Name extends keyof AgentApi["calls"]> = AgentApi["calls"][Name]["params"];

/** The worktree's repository as the sandbox sees it: the private one in a container, the real one on the host. */
export class Repository {
  private readonly isPrivate: boolean;
  private readonly commonDir: string;

  constructor(
    private readonly setup: SandboxSetup,
    private readonly env: Env,
  ) {
    this.isPrivate = setup.container !== undefined;
    this.commonDir = join(setup.adminDir, "..", "..");
  }

  /** Docker Desktop can drop a mount from a running container. */
  assertPointersReadOnly(): void {
    if (!this.isPrivate) return;
    const { worktree, adminDir } = this.setup;
    for (const path of [join(worktree, ".git"), join(adminDir, "commondir"), join(adminDir, "gitdir")]) {
      try {
        closeSync(openSync(path, "r+"));
      } catch {
        continue;
      }
      throw failed(`${path} is writable in the container`, { code: "mount-lost" });
    }
  }

  async state(params: Params<"gitState">): Promise<GitState> {
    const alternates = join(this.commonDir, "objects", "info", "alternates");
    if (this.isPrivate && existsSync(join(this.commonDir, "objects")) && !existsSync(alternates))
      borrowObjects(this.commonDir, BORROWED_OBJECTS);
    const git = await this.open();
    try {
      return await this.readState(git, params);
    } catch (error) {
      // Reading HEAD's tree and the index needs nothing of the worktree, so only a damaged directory fails at it.
      await git.run(["diff-index", "--cached", "--quiet", "HEAD", "--"], { allow: [1] }).catch((damage: unknown) => {
        throw this.wrecked(damage);
      });
      throw error;
    }
  }

  private async readState(git: Git, { target, commit, repair }: Params<"gitState">): Promise<GitState> {
    const { branch } = this.setup;
    const listed = this.isPrivate ? ["refs/heads", "refs/stash"] : [branchRef(branch)];
    const [lines, [merging]] = await Promise.all([
      git.run(["for-each-ref", "--format=%(HEAD) %(objectname) %(refname)", ...listed]),
      resolveAll(git, ["MERGE_HEAD"]),
    ]).catch((error: unknown) => {
      throw this.wrecked(error);
    });
    const refs = [...lines.matchAll(/^(.) (\S+) (\S+)$/gm)].map(([, mark, id = "", name = ""]) => ({ mark, id, name }));
    const own = refs.find(({ name }) => name === branchRef(branch));
    const extras = refs
      .filter(({ name }) => name.startsWith("refs/heads/") && name !== own?.name && name !== branchRef(target))
      .map(({ name, id }) => ({ name: `branch-${name.slice("refs/heads/".length)}`, commit: id }));
    if (refs.some(({ name }) => name === "refs/stash")) {
      const stashes = await git.run(["log", "--walk-reflogs", "--format=%H", "refs/stash", "--"]);
      extras.push(
        ...stashes
          .split("\n")
          .filter(Boolean)
          .map((id) => ({ name: "stash", commit: id })),
      );
    }
    const targetTip = refs.find(({ name }) => name === branchRef(target))?.id;
    const state: GitState = { tip: own?.id ?? null, target: targetTip, stray: null, unmerged: null, extras };
    if (!own) return state;
    if (own.mark !== "*") {
      const head = repair ? await repairHead(git, branch) : await describeHead(git, branch);
      const [detached] = await resolveAll(git, ["HEAD"]);
      if (typeof head === "object") {
        return { ...state, stray: head, extras: detached ? [...extras, { name: "head", commit: detached }] : extras };
      }
    }
    const unmerged = commit || merging ? await this.unresolved(git, merging) : [];
    if (unmerged.length > 0 || (merging && !commit)) return { ...state, unmerged };
    return commit ? { ...state, tip: await this.commit(git, own.id, merging, commit) } : state;
  }

  async follow({ from, to, target }: Params<"gitFollow">): Promise<void> {
    if (!this.isPrivate) return;
    const git = await this.open();
    if (target) await setRefs(git, { [branchRef(target.name)]: target.tip });
    if (from === to) return;
    // If the branch was deleted or renamed, the index belongs to wherever HEAD is now.
    if (from || (await currentBranch(git)) === this.setup.branch) await followIndex(git, from, to);
    await git.run(["update-ref", branchRef(this.setup.branch), to, from ?? ""]);
  }

  async merge({ commit, message }: Params<"gitMerge">): Promise<void> {
    const git = await this.open();
    await git.run(["update-index", "-q", "--ignore-submodules", "--refresh"], { allow: [1] });
    await git.run(["merge", "--no-ff", "--no-commit", "--no-autostash", "-m", message, commit], { allow: [1] });
  }

  /** Objects that are borrowed from the host are left out. */
  async pack(revisions: Uint8Array, at?: RepositoryAt): Promise<ReadableStream<Uint8Array>> {
    const child = new Git(this.placeOf(at)).spawn(["pack-objects", "--revs", "--stdout", "--local", "-q"]);
    await feedAll(child.stdin, revisions);
    return child.stdout;
  }

  /** A git that was killed leaves its lock behind, and every later command fails on it. */
  clearStaleLocks(): void {
    if (!this.isPrivate) return;
    const { adminDir, branch } = this.setup;
    const files = [join(adminDir, "index"), join(adminDir, "HEAD"), join(this.commonDir, branchRef(branch))];
    const locks = files.map((file) => `${file}.lock`).filter(existsSync);
    if (locks.length === 0 || containerProcesses().some(({ argv }) => basename(argv[0] ?? "") === "git")) return;
    for (const lock of locks) rmSync(lock, { force: true, recursive: true });
  }

  async open(at?: RepositoryAt): Promise<Git> {
    this.clearStaleLocks();
    const place = this.placeOf(at);
    const config = await readGitConfig(new Git(place)).catch((error: unknown) => {
      throw this.wrecked(error);
    });
    const env = { ...this.env, ...identityEnv(userIdentity(config, this.env)) };
    return new WorktreeGit({ ...place, env, settings: inertSettings(config) });
  }

  private placeOf(at: RepositoryAt | undefined): GitPlace {
    const { worktree, adminDir } = this.setup;
    return { cwd: join(worktree, at?.path ?? ""), gitDir: join(adminDir, at?.place ?? ""), env: this.env };
  }

  private wrecked(error: unknown): unknown {
    if (!Bun.which("git")) {
      return failed("the task's image has no git", {
        hint: "Install git in the Dockerfile, or start `FROM lazy-runner`.",
      });
    }
    if (!this.isPrivate) return error;
    return failed("the container's git directory is damaged", { code: "wrecked", details: [errorText(error)] });
  }

  /**
   * Files still in conflict. One that was edited until no marker is left counts as resolved, staged or not. Only
   * markers of this very merge count, which carry its commit's id.
   */
  private async unresolved(git: Git, merging: ObjectId | undefined): Promise<string[]> {
    const stages = Map.groupBy(await git.fields(["ls-files", "--unmerged", "-z"]), (entry) =>
      entry.slice(entry.indexOf("\t") + 1),
    );
    const open = new Set<string>();
    for (const [path, entries] of stages) {
      const ours = entries.find((entry) => entry.includes(" 2\t"))?.split(" ")[1];
      const bothChanged = merging && ours && entries.some((entry) => entry.includes(" 3\t"));
      const now = bothChanged && (await git.run(["hash-object", "--", path], { allow: [128] }));
      if (!now || now === ours || (await this.hasNewMarker(git, path, entries))) open.add(path);
    }
    if (merging) {
      const marked = await git.fields(["grep", "-z", "-l", "-E", `^>{7,} ${merging}`], { allow: [1] });
      for (const path of marked) open.add(path);
    }
    return [...open];
  }

  /** A marker that one of the merged versions has as well is the file's own text. */
  private async hasNewMarker(git: Git, path: string, stages: string[]): Promise<boolean> {
    const markers = (text: string = ""): number => text.match(/^<{7} /gm)?.length ?? 0;
    const now = markers(readText(join(this.setup.worktree, path)));
    if (now === 0) return false;
    const versions = await Promise.all(stages.map((entry) => git.run(["cat-file", "blob", entry.split(" ")[1] ?? ""])));
    return versions.every((version) => markers(version) < now);
  }

  private async commit(git: Git, tip: ObjectId, merging: ObjectId | undefined, leftover: string): Promise<ObjectId> {
    const edits = await listEdits(git);
    if (edits.length === 0 && !merging) return tip;
    const tree = await stage(git, edits);
    if (!merging && tree === (await git.run(["rev-parse", `${tip}^{tree}`]))) return tip;
    const mergeMessage = merging && readText(join(this.setup.adminDir, "MERGE_MSG"))?.replace(/^#.*\n/gm, "");
    const commit = await commitTree(git, {
      tree,
      parents: merging ? [tip, merging] : [tip],
      message: mergeMessage || leftover,
    });
    await git.run(["update-ref", "-m", "lazy: commit", branchRef(this.setup.branch), commit, tip]);
    if (merging) await git.run(["merge", "--quit"]);
    return commit;
  }
}
