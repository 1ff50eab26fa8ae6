import { join } from "node:path";
import type { Harness, HomeFile, Launch } from "../agents/harness.ts";
import { harnessOf } from "../agents/registry.ts";
import { SANDBOX_HOME } from "../config/project.ts";
import type { Profile, Settings } from "../config/schema.ts";
import { loadSettings, resolveProfile } from "../config/settings.ts";
import { placesOf } from "../runner/places.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import type { Route } from "../secrets/keyring.ts";
import { loadVariables } from "../secrets/variables.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "./core.ts";
import { instructionsFor } from "./prompt.ts";

/** An agent that deletes its home, as `git clean -fdx` does, writes the rest of its session to a new file. This shows it. */
const HOME_IS_WHOLE: HomeFile = { path: ".whole", text: "" };

/** A task's agent, as the settings and credentials stand now. */
export interface Agent {
  settings: Settings;
  profile: Profile;
  harness: Harness;
  route: Route | undefined;
}

/** Throws, with the fix, if the settings, the agent or its credential are not in order. */
export async function resolveAgent(core: Core, choice: Parameters<typeof resolveProfile>[1]): Promise<Agent> {
  const settings = loadSettings(core.project);
  const profile = resolveProfile(settings, choice);
  const harness = harnessOf(profile);
  const vendor = harness.vendor(profile);
  return { settings, profile, harness, route: vendor ? await core.keyring.route(vendor, profile) : undefined };
}

/** Throws, before anything is stored or launched, if a turn could not start. `tell` hears of a build that comes first. */
export async function checkLaunch(
  core: Core,
  choice: Parameters<typeof resolveProfile>[1],
  tell?: (line: string) => void,
): Promise<void> {
  const { settings, harness, profile } = await resolveAgent(core, choice);
  const image = await core.runners[settings.runner.type].check({ settings, install: harness.install(profile) });
  if (image) tell?.(`The image ${image} is built first, which can take a few minutes.`);
}

/**
 * Gives a sandbox the task's variables and network, and the agent's home. Returns the secrets among the variables.
 * `owner` is the task whose variables count.
 */
export async function equip(
  core: Core,
  sandbox: Sandbox,
  owner: Task,
  settings: Settings,
  home: { folders: string[]; files: HomeFile[] } = { folders: [], files: [] },
): Promise<string[]> {
  const { env, secrets } = await loadVariables(core.project, owner.id);
  const webProxy = settings.docker.network === "allowlist";
  const files = home.folders.length > 0 ? [...home.files, HOME_IS_WHOLE] : home.files;
  await sandbox.call("prepare", {
    ...home,
    files,
    env: { ...env, LAZY_TASK: owner.code, LAZY_GOAL: owner.goal },
    webProxy,
  });
  return [...secrets, ...(await directKeys(core, owner))];
}

/** A real key that the task's agent is given, as Cursor is. It must reach no record. */
async function directKeys(core: Core, task: Task): Promise<string[]> {
  try {
    const profile = resolveProfile(loadSettings(core.project), task);
    const key = profile.harness === "cursor" && (await core.keyring.route("cursor", profile)).directKey;
    return key ? [key] : [];
  } catch {
    // Then no agent can be launched with one either.
    return [];
  }
}

/** What a harness needs to start its program in this sandbox. From here on the task's model requests take its route. */
export function launchOf(core: Core, sandbox: Sandbox, task: Task, { profile, route }: Agent): Launch {
  const { worktree } = placesOf(core.project, task);
  const { url, token, executable } = sandbox.hello;
  const names = core.toolNames(task.kind);
  if (route) core.routes.set(task.id, route);
  return {
    profile,
    worktree,
    home: join(worktree, SANDBOX_HOME),
    session: task.session,
    instructions: instructionsFor(task, worktree, names),
    model: { url, key: route?.directKey ?? token, kind: route?.kind ?? "none" },
    tools: { command: executable, args: ["mcp"], env: { LAZY_URL: url, LAZY_TOKEN: token }, names },
  };
}

/** Forgets a session whose file is gone or cut, since some agents would quietly begin an empty one. Returns the task as it now is. */
export async function checkSession(core: Core, sandbox: Sandbox, task: Task, { conversation }: Harness): Promise<Task> {
  if (!conversation || !task.session) return task;
  const globs = [conversation.sessionGlob(task.session), HOME_IS_WHOLE.path];
  const found = await Promise.all(globs.map((glob) => sandbox.call("listHome", { glob })));
  return found.every((files) => files.length > 0) ? task : loseSession(core, task);
}

export function loseSession(core: Core, task: Task): Task {
  core.store.turns.addNote(task.id, "The agent's session was gone, so it got a new one with the task's history.");
  return core.store.tasks.update(task.id, { session: null, sessionUsage: null });
}

/** All that must be masked in what comes out of the task's sandbox. */
export async function secretsOf(core: Core, task: Task): Promise<string[]> {
  return [...(await loadVariables(core.project, task.id)).secrets, ...(await directKeys(core, task))];
}
