import { linkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { CREDENTIAL_VARIABLES } from "../common/env.ts";
import { errorCode, refused } from "../common/errors.ts";
import { readText, writeAtomic } from "../common/files.ts";
import { count, sha256 } from "../common/text.ts";
import type { Project } from "../config/project.ts";
import { MIN_SECRET_LENGTH } from "./mask.ts";
import { systemKeychain, Vault } from "./vault.ts";

/** Linux starts no process with a variable of 128 KiB, and macOS none with 1 MiB in all. */
const MAX_VALUE_BYTES = 100_000;
const MAX_SCOPE_BYTES = 400_000;
const MAX_VARIABLES = 1000;

/** A task's id, or null for all tasks of the project. */
export type Scope = string | null;

export interface Variable {
  name: string;
  scope: "project" | "task";
  secret: boolean;
  /** Null for a secret. */
  value: string | null;
}

const keyFile = (project: Project): string => join(project.stateDir, "variables-id");

/**
 * Values lie in `$LAZY_HOME`, so that no copy of the repository holds them. A random id in the repository finds them:
 * they follow it when it moves, and a later clone at the same path gets none.
 */
function openVault(project: Project, scope: Scope): Vault | undefined {
  const id = readText(keyFile(project));
  if (id === undefined) return undefined;
  const dir = join(project.home, "variables", sha256(id).slice(0, 16), scope === null ? "project" : `task-${scope}`);
  return new Vault(dir, systemKeychain(project.env));
}

function createVault(project: Project, scope: Scope): Vault {
  const vault = openVault(project, scope);
  if (vault) return vault;
  const id = crypto.randomUUID();
  const draft = `${keyFile(project)}.${id}`;
  writeAtomic(draft, id);
  try {
    // Unlike a rename, a link lets the first of two racing writers win.
    linkSync(draft, keyFile(project));
  } catch (error) {
    if (errorCode(error) !== "EEXIST") writeAtomic(keyFile(project), id);
  }
  rmSync(draft);
  return createVault(project, scope);
}

/** Why a task cannot be given a variable of this name, if it cannot. */
export function whyReserved(name: string): string | undefined {
  if (CREDENTIAL_VARIABLES.some((reserved) => reserved === name)) return "model credentials stay outside of tasks";
  return name === "HOME" || name.startsWith("LAZY_") ? "lazy sets it" : undefined;
}

export function assertVariableName(name: string): void {
  // What is not a name may be a value in the wrong place, so it is not repeated.
  if (!/^[A-Za-z_]\w{0,199}$/.test(name)) {
    throw refused("a variable's name has only letters, digits and _, and starts with no digit", {
      hint: "Write it like DATABASE_URL.",
    });
  }
  const reason = whyReserved(name);
  if (!reason) return;
  throw refused(`${name} cannot be set: ${reason}`, {
    hint: "An agent's key belongs in `lazy auth set`. For your own code, choose another name.",
  });
}

function assertValue(name: string, value: string, secret: boolean): void {
  if (value.includes("\0") || Buffer.byteLength(value) > MAX_VALUE_BYTES) {
    throw refused(`${name} must be text of at most ${count(MAX_VALUE_BYTES, "byte")}`, {
      hint: "Nothing was set. To give tasks a file, list it in .worktreeinclude.",
    });
  }
  if (secret && value.trim().length < MIN_SECRET_LENGTH) {
    throw refused(`${name} is too short to be a secret: it would be found in any text`, {
      hint: `Nothing was set. A secret has at least ${MIN_SECRET_LENGTH} characters; set this one without --secret.`,
    });
  }
}

/** Checks all before it stores any. A name that is a secret stays one until it is unset. */
export async function setVariables(
  project: Project,
  scope: Scope,
  given: { name: string; value: string; secret: boolean }[],
): Promise<Variable[]> {
  const existing = await readScope(project, scope);
  const secretNames = new Set(existing.filter(({ secret }) => secret).map(({ name }) => name));
  const variables = given.map((each) => ({ ...each, secret: each.secret || secretNames.has(each.name) }));
  for (const { name, value, secret } of variables) {
    assertVariableName(name);
    assertValue(name, value, secret);
  }
  const all = new Map([...existing, ...variables].map(({ name, value }) => [name, value]));
  if (all.size > MAX_VARIABLES || Buffer.byteLength([...all].flat().join("=")) > MAX_SCOPE_BYTES) {
    throw refused(`the limit is ${count(MAX_VARIABLES, "variable")} and ${count(MAX_SCOPE_BYTES, "byte")} in all`, {
      hint: "Nothing was set. To give tasks a file, list it in .worktreeinclude.",
    });
  }
  const vault = createVault(project, scope);
  for (const { name, value, secret } of variables) await vault.set(name, value, secret);
  return variables.map((variable) => shown(variable, scope));
}

interface Stored {
  name: string;
  value: string;
  secret: boolean;
}

function shown({ name, value, secret }: Stored, scope: Scope): Variable {
  return { name, scope: scope === null ? "project" : "task", secret, value: secret ? null : value };
}

/** Without `withSecrets` the keychain is left alone, and secrets come back empty. */
async function readScope(project: Project, scope: Scope, withSecrets: boolean = false): Promise<Stored[]> {
  const vault = openVault(project, scope);
  if (!vault) return [];
  const read = async (name: string, secret: boolean): Promise<string | undefined> =>
    secret && !withSecrets ? "" : vault.get(name);
  const stored = await Promise.all(
    vault.list().map(async ({ name, secret }) => ({ name, secret, value: await read(name, secret) })),
  );
  return stored.filter((each): each is Stored => each.value !== undefined);
}

/** What the project sets; for a task, what that task gets. */
export async function listVariables(project: Project, scope: Scope): Promise<Variable[]> {
  const variables = new Map<string, Variable>();
  for (const each of new Set([null, scope])) {
    for (const stored of await readScope(project, each)) variables.set(stored.name, shown(stored, each));
  }
  return [...variables.values()];
}

/** Says whether it was set. */
export async function unsetVariable(project: Project, scope: Scope, name: string): Promise<boolean> {
  return (await openVault(project, scope)?.remove(name)) ?? false;
}

/** The project's variables, then the task's. A project's secret that the task overrides is still a secret. */
export async function loadVariables(
  project: Project,
  taskId: string,
): Promise<{ env: Record<string, string>; secrets: string[] }> {
  const stored = (await Promise.all([readScope(project, null, true), readScope(project, taskId, true)])).flat();
  return {
    env: Object.fromEntries(stored.map(({ name, value }) => [name, value])),
    secrets: stored.filter(({ secret }) => secret).map(({ value }) => value),
  };
}

export async function forgetTaskVariables(project: Project, taskId: string): Promise<void> {
  await openVault(project, taskId)?.clear();
}
