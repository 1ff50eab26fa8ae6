import { refused } from "../common/errors.ts";
import { count, keepFirst, shellWord } from "../common/text.ts";
import { isInSandboxHome } from "../config/project.ts";
import type { Settings } from "../config/schema.ts";
import { type Change, type Changes, changesInHistory, GITLINK_MODE } from "../git/changes.ts";
import type { Git, ObjectId } from "../git/git.ts";
import { hasCommit, listSubmodules, storeGit } from "../git/submodules.ts";
import { includedPaths } from "../git/worktree-include.ts";
import { isQuarantine } from "../guard/guards.ts";
import { placesOf } from "../runner/places.ts";
import { assertNoSecrets } from "../secrets/leaks.ts";
import { loadVariables } from "../secrets/variables.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { protectedEdits } from "./protected.ts";

export interface Landing {
  task: Task;
  settings: Settings;
  /** The target's tip, and the unsigned commit that would follow it. */
  from: ObjectId;
  to: ObjectId;
  /** The task's own commits land too. */
  keepsCommits: boolean;
  approvedFiles: string[];
}

async function assertApproved(git: Git, { task, settings, from, to, approvedFiles }: Landing): Promise<void> {
  // A parent's own accept shows these edits again, to a person.
  if (task.parent) return;
  const edits = await protectedEdits(git, settings.permissions.protected, from, to);
  const missing = edits.filter((path) => !approvedFiles.includes(path));
  if (missing.length === 0) return;
  const flags = edits.slice(0, 20).map((path) => `--approve-file ${shellWord(path)}`);
  throw refused(`${task.code} changes ${count(missing.length, "protected file")}`, {
    code: "protected",
    details: keepFirst(missing),
    hint: `Read those changes, then run \`lazy accept ${task.code} ${flags.join(" ")}\`.`,
  });
}

function assertOnlyWork({ project }: Core, { task, keepsCommits }: Landing, written: Change[]): void {
  const included = new Set(includedPaths(placesOf(project, task).adminDir));
  const isLazys = (path: string): boolean => isInSandboxHome(path) || isQuarantine(path);
  const paths = written
    .filter(({ path, isNew }) => isNew && (isLazys(path) || included.has(path)))
    .map(({ path }) => path);
  if (paths.length === 0) return;
  const source = paths.every(isLazys) ? "belong to its sandbox" : "were copied in by .worktreeinclude";
  throw refused(`${task.code} would land files that ${source}`, {
    details: keepFirst([...new Set(paths)]),
    hint: `Nothing was changed. Have its agent take them out of ${keepsCommits ? "its commits" : "git"} and keep them ignored, with \`lazy unblock ${task.code}\`.`,
  });
}

/** A submodule's commit that exists only in the task would be gone with it, and the target could not be checked out. */
async function assertSubmodulesWhole({ project }: Core, { task, from, to }: Landing, written: Change[]): Promise<void> {
  const gitlinks = written.filter(({ mode }) => mode === GITLINK_MODE);
  if (gitlinks.length === 0) return;
  const [before, after] = await Promise.all([listSubmodules(project, from), listSubmodules(project, to)]);
  const inner = after.filter(({ path }) => gitlinks.some((gitlink) => path.startsWith(`${gitlink.path}/`)));
  const lacking = new Set<string>();
  for (const { path, id } of [...gitlinks, ...inner.map(({ path, commit }) => ({ path, id: commit }))]) {
    if (before.some(({ commit }) => commit === id)) continue;
    const store = [...after, ...before].find((submodule) => submodule.path === path)?.store;
    if (!store || !(await hasCommit(storeGit(project, store), id))) lacking.add(`${path} at ${id.slice(0, 12)}`);
  }
  if (lacking.size === 0) return;
  throw refused(`${task.code} needs ${count(lacking.size, "submodule commit")} that the project does not have`, {
    code: "submodule",
    details: keepFirst([...lacking]),
    hint: `Nothing was changed. In ${project.root}, run \`git submodule update --init --recursive\` and fetch in the submodule, then accept again.
If it is a repository that the agent cloned, have it run \`git rm --cached\` on it. To add a submodule, add it on ${task.target} yourself.`,
  });
}

/** Refuses a result that must not land. */
export async function checkLanding(core: Core, landing: Landing, changes: Changes): Promise<void> {
  const { git } = core;
  const earlier = landing.keepsCommits ? (await changesInHistory(git, landing.from, landing.to)).written : [];
  const written = [...changes.written, ...earlier];
  assertOnlyWork(core, landing, written);
  const { secrets } = await loadVariables(core.project, landing.task.id);
  await Promise.all([
    assertSubmodulesWhole(core, landing, written),
    assertApproved(git, landing),
    assertNoSecrets(git, { base: landing.from, tip: landing.to, commits: landing.keepsCommits }, secrets),
  ]);
}
