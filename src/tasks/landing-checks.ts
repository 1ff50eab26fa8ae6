import { refused } from "../common/errors.ts";
import { count, keepFirst, shellWord } from "../common/text.ts";
import { SANDBOX_HOME } from "../config/project.ts";
import type { Settings } from "../config/schema.ts";
import type { Git, ObjectId } from "../git/git.ts";
import { isQuarantine } from "../guard/guards.ts";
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

async function assertNothingOfLazys(git: Git, { task, from, to }: Landing): Promise<void> {
  const added = await git.fields(["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to]);
  const own = added.filter((path) => path.startsWith(`${SANDBOX_HOME}/`) || isQuarantine(path));
  if (own.length === 0) return;
  throw refused(`${task.code} has committed files that belong to its sandbox`, {
    details: keepFirst(own),
    hint: `Have its agent remove them from git with \`lazy unblock ${task.code}\`.`,
  });
}

/** Refuses a result that must not land. */
export async function checkLanding(core: Core, landing: Landing): Promise<void> {
  const { git } = core;
  const { secrets } = await loadVariables(core.project, landing.task.id);
  await Promise.all([
    assertNothingOfLazys(git, landing),
    assertApproved(git, landing),
    assertNoSecrets(git, { base: landing.from, tip: landing.to, commits: landing.keepsCommits }, secrets),
  ]);
}
