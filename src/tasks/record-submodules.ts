import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { errorCode } from "../common/errors.ts";
import { readGitConfig } from "../git/config.ts";
import type { Git, ObjectId } from "../git/git.ts";
import { identityEnv, userIdentity } from "../git/identity.ts";
import { importPack } from "../git/import.ts";
import { resolveAll, setRefs } from "../git/refs.ts";
import { listSubmodules, type Submodule, storeGit } from "../git/submodules.ts";
import { WorktreeGit } from "../guard/handle.ts";
import {
  commitEdits,
  createRepository,
  hasRepository,
  headOf,
  seedFrom,
  sideCommits,
} from "../guard/submodule-checkout.ts";
import { chunksOf } from "../link/wire.ts";
import { placesOf } from "../runner/places.ts";
import { borrowedObjects, privateSettings } from "../runner/private-git.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { adoptCommit, openSubmodule, SHARED, usesSubmodules } from "./submodules.ts";
import { hasWorktree, treeOf } from "./tree.ts";

/** Opens a pack of the revisions that `request` lists. */
type PackSource = (request: string) => Promise<Readable>;

/**
 * Brings `commits` into a repository of the host's, checked, and keeps them reachable under the task's `refs`.
 * `shared` is a commit that the sender has, and that may spare it a walk through all history.
 */
async function keep(
  into: Git,
  refs: string,
  commits: ObjectId[],
  shared: ObjectId | undefined,
  source: PackSource,
): Promise<void> {
  const found = await resolveAll(into, shared ? [...commits, shared] : commits);
  const base = found[commits.length];
  const [wanted, known] = [commits.filter((_, index) => !found[index]), base ? [base] : []];
  if (wanted.length > 0) {
    const pack = await source([...wanted, ...known.map((commit) => `^${commit}`), ""].join("\n"));
    await importPack(into, chunksOf(pack), wanted, known).finally(() => pack.destroy());
  }
  await setRefs(into, Object.fromEntries(commits.map((commit) => [`${refs}/${commit.slice(0, 12)}`, commit])));
}

function packOf(git: Git): PackSource {
  return async (stdin) =>
    Readable.from([(await git.result(["pack-objects", "--revs", "--stdout", "--local", "-q"], { stdin })).stdout]);
}

async function exchangeOne(
  core: Core,
  task: Task,
  sandbox: Sandbox,
  submodule: Submodule,
  parent: Submodule | undefined,
  commit?: string,
): Promise<void> {
  const { project } = core;
  const { store, path, place } = submodule;
  const [tree, { refs }] = [treeOf(project, task), placesOf(project, task)];
  const gitDir = join(tree.adminDir, place);
  let host = await openSubmodule(tree, submodule);
  const [hostHead, shared] = host ? await resolveAll(host, ["HEAD", SHARED]) : [];
  // What a person committed there reaches the container through the project's objects.
  if (host && store && hostHead && hostHead !== shared)
    await keep(storeGit(project, store), refs, [hostHead], shared, packOf(host));
  const settings = privateSettings(await readGitConfig(core.git), project);
  const state = await sandbox.call("submoduleState", {
    path,
    place,
    parent: parent ?? { path: "", place: "" },
    linked: submodule.commit,
    seed: store && hostHead ? seedFrom(store, borrowedObjects(store), hostHead, settings) : null,
    follow: store && hostHead && shared && hostHead !== shared ? { from: shared, to: hostHead } : null,
    commit,
  });
  if (!state.head) return;
  // The agent cloned it, so far into its container only.
  if (!hasRepository(gitDir)) createRepository(gitDir, { objects: null, head: state.head, shallow: "", settings: [] });
  host ??= await openSubmodule(tree, submodule);
  if (!host || (state.head === shared && state.extras.length === 0)) return;
  const source: PackSource = async (body) => (await sandbox.link.open("pack", { path, place }, { body })).stream;
  try {
    await keep(store ? storeGit(project, store) : host, refs, [state.head, ...state.extras], shared, source);
  } catch (error) {
    // A shallow clone of the agent's is no whole history. Unchanged, it holds no work.
    if (store || state.head !== submodule.commit || !["git", "bad-objects"].includes(errorCode(error) ?? ""))
      throw error;
    return;
  }
  if (state.head === shared) return;
  await adoptCommit(host, state.head);
  await setRefs(host, { [SHARED]: state.head });
}

/** Brings each submodule's commits from the sandbox to the project's own copy of it, innermost first. */
export async function recordSubmodules(core: Core, task: Task, sandbox: Sandbox, commit?: string): Promise<void> {
  if (!task.head || !usesSubmodules(treeOf(core.project, task))) return;
  const submodules = await listSubmodules(core.project, task.head);
  const exchange = (submodule: Submodule, message?: string): Promise<void> =>
    exchangeOne(
      core,
      task,
      sandbox,
      submodule,
      submodules.findLast(({ path }) => submodule.path.startsWith(`${path}/`)),
      message,
    );
  // A parent must have its repository before its children are looked at, and their commits before it makes its own.
  const hasNested = submodules.some(({ path }) => submodules.some((other) => other.path.startsWith(`${path}/`)));
  if (!commit || hasNested) for (const submodule of submodules) await exchange(submodule);
  if (commit) for (const submodule of submodules.toReversed()) await exchange(submodule, commit);
}

/**
 * Before the worktree's content lands or is removed: commits what is uncommitted in its submodules, and brings their
 * commits, branches and stashes to the project's own copies. Where the project has none, they go to the task's archive.
 */
export async function saveSubmodules(core: Core, task: Task, tip: ObjectId): Promise<void> {
  const { project } = core;
  const [tree, { refs, archive }] = [treeOf(project, task), placesOf(project, task)];
  if (!hasWorktree(project, task) || !usesSubmodules(tree)) return;
  const identity = identityEnv(userIdentity(await readGitConfig(core.git), project.env));
  for (const submodule of (await listSubmodules(project, tip)).toReversed()) {
    const opened = await openSubmodule(tree, submodule);
    const before = opened && (await headOf(opened));
    if (!opened || !before) continue;
    const host = new WorktreeGit({ ...opened.place, env: { ...opened.place.env, ...identity } });
    const head = await commitEdits(host, submodule.path, before, "Add uncommitted edits from the worktree");
    if (submodule.store) {
      await keep(
        storeGit(project, submodule.store),
        refs,
        [head, ...(await sideCommits(host))],
        undefined,
        packOf(host),
      );
    } else {
      mkdirSync(archive, { recursive: true });
      await host.run([
        "bundle",
        "create",
        "-q",
        join(archive, `submodule-${encodeURIComponent(submodule.path)}.bundle`),
        "--all",
        "HEAD",
      ]);
    }
  }
}
