import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../git/git.ts";
import { followIndex } from "../git/move-branch.ts";
import {
  commitEdits,
  createRepository,
  folderContent,
  hasRepository,
  headOf,
  linkFolder,
  sideCommits,
  updateSubmodule,
} from "../guard/submodule-checkout.ts";
import type { SandboxSetup, SubmoduleRequest, SubmoduleState } from "../link/protocol.ts";

/** Opens the repository at `place` in the worktree's git directory, with the folder `path` as its work tree. */
export type OpenRepository = (at: { path: string; place: string }) => Promise<Git>;

/** Gives the sandbox its repository for a submodule, if need be, and brings it in step with the host's. */
export async function submoduleState(
  setup: SandboxSetup,
  open: OpenRepository,
  request: SubmoduleRequest,
): Promise<SubmoduleState> {
  const { path, parent, linked, seed, follow, commit } = request;
  const [folder, gitDir] = [join(setup.worktree, path), join(setup.adminDir, request.place)];
  const content = folderContent(folder);
  const isNew = !hasRepository(gitDir);
  if (!content?.length || (isNew && !(seed?.objects && existsSync(seed.objects)))) return { head: null, extras: [] };
  if (isNew && seed) createRepository(gitDir, seed);
  linkFolder(folder, gitDir);
  const git = await open(request);
  let head = await headOf(git);
  if (!head) return { head: null, extras: [] };
  if (isNew) await followIndex(git, null, head);
  if (head === follow?.from) {
    await followIndex(git, head, follow.to);
    await git.run(["update-ref", "--no-deref", "HEAD", follow.to]);
    head = follow.to;
  }
  if (head === linked) {
    const entry = await (await open(parent)).run(["ls-files", "--stage", "--", folder]);
    const staged = /^160000 (\w+) 0\t/.exec(entry)?.[1] ?? head;
    if (staged !== head) await updateSubmodule(git, path, head, staged);
    head = staged;
  }
  if (commit) head = await commitEdits(git, path, head, commit);
  return { head, extras: await sideCommits(git) };
}
