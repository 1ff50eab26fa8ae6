import { errorData, LazyError, refused } from "../common/errors.ts";
import { loadSettings } from "../config/settings.ts";
import { changesBetween } from "../git/changes.ts";
import { readGitConfig } from "../git/config.ts";
import type { ObjectId } from "../git/git.ts";
import { identityEnv, userIdentity } from "../git/identity.ts";
import { commitTree } from "../git/refs.ts";
import { placesOf } from "../runner/places.ts";
import type { Task } from "../store/tasks.ts";
import { gatherWork, summaryOf } from "./accept.ts";
import type { Core } from "./core.ts";
import { checkLanding } from "./landing-checks.ts";
import { applyFilters } from "./landing-filters.ts";
import { protectedEdits } from "./protected.ts";
import { assertResting } from "./queue.ts";
import { baseOf, withFork } from "./revision.ts";
import { commitEverything } from "./sync.ts";
import { targetGone } from "./worktree.ts";

/** What a person's own command pushes. */
export interface Submission {
  commit: ObjectId;
  summary: string;
  /** The edits to protected files, which the pull request's reviewers should know of. */
  protected: string[];
  /** The ref that remembers what was last pushed. */
  pushedRef: string;
}

/** The checks are accept's, and so is their advice. */
function inTermsOfSubmit(error: unknown): never {
  const data = errorData(error);
  const hint = data.hint
    ?.replace("`lazy accept` without --merge lands", "`lazy submit --squash` pushes")
    .replace("Accept without --merge", "Submit with --squash")
    .replace("accept again", "submit again");
  throw new LazyError({ ...data, hint });
}

/** Makes a task's work ready to leave this machine, or refuses what accept would. The caller holds the task. */
export async function prepareSubmission(core: Core, task: Task, squash: boolean): Promise<Submission> {
  const { git, project, store } = core;
  const { code, target } = task;
  assertResting(task);
  if (task.parent) {
    const hint = `Accept it, then submit ${store.tasks.get(task.parent).code}.`;
    throw refused(`${code} is a subtask, and lands on its parent`, { hint });
  }
  const settings = loadSettings(project);
  const { tip, targetTip } = await commitEverything(core, task);
  if (!targetTip) throw targetGone(task);
  if ((await withFork(git, task, tip, targetTip)).fork) {
    const base = task.fork ? "a parent that has ended" : `commits that ${target} no longer has`;
    throw refused(`${code} still builds on ${base}`, { hint: `Run \`lazy sync ${code}\` to move it onto ${target}.` });
  }
  const work = await gatherWork(core, task, settings);
  const [from, config] = await Promise.all([baseOf(git, task, work, targetTip), readGitConfig(git)]);
  const [changes, guarded, unfiltered, date] = await Promise.all([
    changesBetween(git, from, work),
    protectedEdits(git, settings.permissions.protected, from, work),
    git.run(["rev-parse", `${work}^{tree}`]),
    git.run(["log", "-1", "--format=%cI", work, "--"]),
  ]);
  if (unfiltered === (await git.run(["rev-parse", `${from}^{tree}`])))
    throw refused(`${code} has no changes that ${target} lacks`);
  const summary = summaryOf(core, task);
  const history = squash ? undefined : work;
  const merged = { task, config, from, tree: unfiltered, changes, history };
  const tree = await applyFilters(core, merged).catch(inTermsOfSubmit);
  // With the work's own date, the same work gives the same commit, and submitting it again pushes nothing.
  const env = { ...identityEnv(userIdentity(config, project.env)), GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  const commit =
    history ?? (await commitTree(git, { tree, parents: [from], message: `${task.goal}\n\n${summary}` }, { env }));
  const landing = { task, settings, from, to: commit, keepsCommits: !squash, approvedFiles: guarded };
  await checkLanding(core, landing, changes).catch(inTermsOfSubmit);
  return { commit, summary, protected: guarded, pushedRef: `${placesOf(project, task).refs}/submitted` };
}
