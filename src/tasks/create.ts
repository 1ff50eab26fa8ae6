import { refused, usage } from "../common/errors.ts";
import { firstLine, printable } from "../common/text.ts";
import { inspectSettings, resolveProfile } from "../config/settings.ts";
import { Git } from "../git/git.ts";
import { branchRef, currentBranch, resolveAll } from "../git/refs.ts";
import { isFinished } from "../store/status.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";

const CODE = /^[a-z0-9][\w-]{0,59}(\.[\w-]+)*(?<!\.lock)$/i;
const MAX_CODE = 60;
const MAX_GOAL = 1000;
const GENERATED_CODE = 28;

export interface TaskRequest {
  goal?: string;
  prompt?: string;
  code?: string;
  agent?: string;
  model?: string;
  effort?: string;
  /** A task, or a branch. */
  parent?: string;
  after?: string;
  /** The user's checkout, whose branch is the default target. */
  checkout?: string;
  /** Who wrote the prompt, unless a person did. */
  sender?: string;
  /** The id of the task whose agent asks. */
  creator?: string;
  /** Ends the code, to tell the attempts of a set apart. */
  suffix?: string;
}

/** The first few words of the goal. */
export function codeFor(goal: string): string {
  const words = goal
    .normalize("NFKD")
    .replace(/\p{M}|'/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["task"];
  const code = words
    .filter((word, index) => index === 0 || !/^(a|an|the)$/.test(word))
    .slice(0, 4)
    .join("-");
  return code.length <= GENERATED_CODE ? code : code.slice(0, GENERATED_CODE + 1).replace(/-[^-]*$|.$/, "");
}

async function chooseCode(core: Core, { code: asked, suffix = "" }: TaskRequest, goal: string): Promise<string> {
  const wanted = asked && asked + suffix;
  if (wanted !== undefined && (!CODE.test(wanted) || wanted.length > MAX_CODE)) {
    throw usage(`"${wanted}" cannot be a task's code`, {
      hint: "Use up to 60 letters, digits and dashes, such as fix-login.",
    });
  }
  const base = wanted ?? codeFor(goal) + suffix;
  const branches = await core.git.run([
    "for-each-ref",
    "--format=%(refname:lstrip=2)",
    "refs/heads/laz[y]",
    `refs/heads/lazy/${base}*`,
  ]);
  // Where names ignore case, two codes that differ only in it would share a folder and a branch.
  const taken = new Set(branches.toLowerCase().split("\n"));
  if (taken.has("lazy")) {
    throw refused("a branch named lazy keeps git from making branches named lazy/<code>", {
      hint: "Rename it: `git branch -m lazy <name>`.",
    });
  }
  const users = (code: string): Task[] => core.store.tasks.where("code = ? COLLATE NOCASE", code);
  if (wanted === undefined) {
    for (let n = 1; ; n++) {
      const code = n === 1 ? base : `${base}-${n}`;
      if (!taken.has(`lazy/${code}`) && users(code).length === 0) return code;
    }
  }
  const holder = users(wanted).find(({ status, intent }) => status !== "complete" || intent?.type === "take-down");
  if (holder) {
    const other = holder.status === "abandoned" ? `, or run \`lazy reopen ${holder.code}\`` : "";
    throw refused(`there is already a task ${holder.code} (${holder.status})`, {
      hint: `Choose another --code${other}.`,
    });
  }
  if (taken.has(`lazy/${wanted.toLowerCase()}`))
    throw refused(`the branch lazy/${wanted} already exists`, { hint: "Choose another --code." });
  return wanted;
}

function assertTakesSubtasks({ code, status }: Task): void {
  if (isFinished(status)) throw refused(`${code} is ${status}, so it can have no subtask`);
}

async function chooseTarget(
  core: Core,
  { parent: name, checkout }: TaskRequest,
): Promise<{ target: string; parent?: Task }> {
  const { store, project } = core;
  const branch = name ?? (await currentBranch(new Git({ cwd: checkout ?? project.root, env: project.env })));
  if (!branch) {
    throw refused("HEAD is detached, so there is no branch for the task to land on", {
      hint: "Check out a branch, or name one with --parent.",
    });
  }
  const owner = store.tasks.withCode(name ?? "") ?? store.tasks.withCode(branch.replace(/^lazy\/|.*/, ""));
  const isBranch = /^[^\0- ~^:?*[\\]+$/.test(branch) && (await resolveAll(core.git, [branchRef(branch)]))[0];
  const parent =
    owner && !(isFinished(owner.status) && isBranch) ? owner : isBranch || !name ? undefined : store.tasks.find(name);
  if (parent?.kind === "task") return { target: parent.branch, parent };
  if (isBranch) return { target: branch };
  if (name)
    throw refused(`there is no task or local branch "${name}"`, { hint: "`lazy list` and `git branch` show them." });
  throw refused(`${branch} has no commit yet`, {
    hint: 'Make one, such as with `git commit --allow-empty -m "Start"`.',
  });
}

/** The profile that a task would get, for checking that it can launch before anything is stored. */
export function agentFor(core: Core, { agent, parent }: TaskRequest): string {
  const inherited = parent === undefined ? undefined : core.store.tasks.withCode(parent)?.agent;
  return agent ?? inherited ?? inspectSettings(core.project).settings.agent.agent_id;
}

/** The task, its parent, and so on up. */
function lineage(core: Core, task: Task | undefined): Task[] {
  return task ? [task, ...lineage(core, task.parent ? core.store.tasks.get(task.parent) : undefined)] : [];
}

/** A parent waits for its subtasks, and a subtask for its prerequisite; neither may lead back to the new task. */
function assertNoCycle(core: Core, parent: Task | undefined, first: Task): void {
  const above = new Set(lineage(core, parent).map(({ id }) => id));
  const seen = new Set([first.id]);
  for (const id of seen) {
    const task = core.store.tasks.get(id);
    if (isFinished(task.status)) continue;
    if (above.has(id)) {
      throw refused(
        `--after ${first.code} would make a cycle: ${task.code} waits for the new task, and it for ${first.code}`,
      );
    }
    if (task.after) seen.add(task.after);
    for (const child of core.store.tasks.children(id)) seen.add(child.id);
  }
}

/** Adds a task to the backlog, with its prompt. */
export async function createTask(core: Core, request: TaskRequest): Promise<Task> {
  const { store } = core;
  const prompt = request.prompt?.trim() ? request.prompt : request.goal;
  const line = printable(request.goal?.replace(/\s+/g, " ") ?? firstLine(prompt ?? "")).trim();
  if (!prompt || !line)
    throw usage("a task needs a goal or a prompt", { hint: 'Such as: lazy run "Fix the failing test"' });
  const goal = line.length > MAX_GOAL ? `${line.slice(0, MAX_GOAL - 1).toWellFormed()}…` : line;
  const { settings } = inspectSettings(core.project);
  // Choosing a code and taking it are one step, or tasks that are created at once would choose the same.
  return core.locks.task.run("create", async () => {
    const [{ target, parent }, code] = await Promise.all([
      chooseTarget(core, request),
      chooseCode(core, request, goal),
    ]);
    // Nothing is awaited from here on, so the parent cannot end and hand its subtasks on without this one.
    if (parent) assertTakesSubtasks(store.tasks.get(parent.id));
    const inherited = (request.agent ?? parent?.agent) === parent?.agent ? parent : undefined;
    const agent = request.agent ?? inherited?.agent ?? settings.agent.agent_id;
    const choice = { agent, model: request.model ?? inherited?.model, effort: request.effort ?? inherited?.effort };
    resolveProfile(settings, choice);
    const first = request.after === undefined ? undefined : store.tasks.resolve(request.after);
    if (first?.status === "abandoned") throw refused(`${first.code} was abandoned, so it will never be accepted`);
    if (first) assertNoCycle(core, parent, first);
    return store.transaction(() => {
      const fields = { code, goal, branch: `lazy/${code}`, target, parent: parent?.id, after: first?.id };
      const task = store.tasks.add({ kind: "task", creator: request.creator, ...fields, ...choice });
      store.turns.add({
        task: task.id,
        role: "human",
        kind: "prompt",
        text: prompt,
        pending: 1,
        agent: request.sender,
      });
      return task;
    });
  });
}
