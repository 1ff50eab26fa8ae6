import { join } from "node:path";
import { type LazyError, refused } from "../common/errors.ts";
import { keepFirst, shellWord } from "../common/text.ts";
import { type Git, OBJECT_ID } from "../git/git.ts";
import { branchRef } from "../git/refs.ts";
import { type Finding, REPAIR_FIX } from "./finding.ts";
import { openWorktree } from "./handle.ts";
import { readPointer, restoreFile } from "./pointers.ts";
import type { TaskTree } from "./tree.ts";

/** A real checkout of something other than the task's branch. */
export interface StrayHead {
  /** A full ref name, or a commit id when detached. */
  head: string;
  /** One line for each commit there that the task's branch lacks. */
  leftBehind: string[];
}

/** What the HEAD file holds in a reftable repository, where the real HEAD is in the tables. */
export const REFTABLE_STUB = "ref: refs/heads/.invalid\n";

/** For each reftable task, its list of tables when HEAD was last seen to be right. */
const checkedTables = new Map<string, string>();

export function forgetHead(id: string): void {
  checkedTables.delete(id);
}

async function examineHead(git: Git, branch: string): Promise<"fine" | "repairable" | StrayHead> {
  const own = branchRef(branch);
  const ref = await git.run(["symbolic-ref", "-q", "HEAD"], { allow: [1] });
  if (ref === own) return "fine";
  if (ref && (await git.test(["diff-index", "--cached", "--quiet", own, "--"]))) return "repairable";
  return describeHead(git, branch);
}

/** Where a HEAD that is off `branch` points. */
export async function describeHead(git: Git, branch: string): Promise<StrayHead> {
  const own = branchRef(branch);
  const ref = await git.run(["symbolic-ref", "-q", "HEAD"], { allow: [1] });
  const commit = await git.run(["rev-parse", "-q", "--verify", "HEAD"], { allow: [1] });
  const log = commit && (await git.run(["log", "--format=%h %s", "-1000", commit, `^${own}`, "--"]));
  return { head: ref || commit, leftBehind: log ? log.split("\n") : [] };
}

/**
 * Points HEAD back at `branch` if the staged content is still that branch's. Under another branch's files, the next
 * commit would undo the task's work, so that state is only described.
 */
export async function repairHead(git: Git, branch: string): Promise<"fine" | "repaired" | StrayHead> {
  const state = await examineHead(git, branch);
  if (state !== "repairable") return state;
  await git.run(["symbolic-ref", "HEAD", branchRef(branch)]);
  return "repaired";
}

export function headRefusal(code: string, branch: string, state: StrayHead, where: "host" | "container"): LazyError {
  const { head, leftBehind } = state;
  const name = OBJECT_ID.test(head) ? head.slice(0, 12) : head.replace(/^refs\/heads\//, "");
  const git = where === "host" ? `git -C "$(lazy path ${code})"` : `lazy shell ${code} -- git`;
  const place = `the ${where === "host" ? "worktree" : "container"} of ${code}`;
  const steps = [
    `Run \`${git} checkout ${shellWord(branch)}\` (\`${git} stash\` first if it has uncommitted changes).`,
  ];
  if (leftBehind.length > 0) steps.push(`To bring those commits along, then run \`${git} merge ${shellWord(name)}\`.`);
  return refused(`HEAD in ${place} is ${OBJECT_ID.test(head) ? "detached at" : "on"} ${name}, not on ${branch}`, {
    code: "guard",
    details: keepFirst(leftBehind.map((line) => `not on ${branch}: ${line}`)),
    hint: steps.join("\n"),
  });
}

const headFile = (tree: TaskTree): string => join(tree.adminDir, "HEAD");
const tableList = (tree: TaskTree): string | undefined => readPointer(join(tree.adminDir, "reftable", "tables.list"));

/** The state of the host's HEAD. When all is well it runs no git, or with reftable only after a change. */
async function hostHead(tree: TaskTree): Promise<"fine" | "repairable" | "garbled" | StrayHead> {
  const content = readPointer(headFile(tree));
  const tables = tableList(tree);
  if (tables === undefined && content === `ref: refs/heads/${tree.branch}\n`) return "fine";
  if (!/^(ref: refs\/\S+|[0-9a-f]{40,64})\s*$/.test(content ?? "")) return "garbled";
  if (tables !== undefined && checkedTables.get(tree.id) === tables) return "fine";
  const state = await examineHead(await openWorktree(tree), tree.branch);
  if (state === "fine" && tables !== undefined) checkedTables.set(tree.id, tables);
  return state;
}

async function hostRefusal(tree: TaskTree): Promise<{ error: LazyError; repairable: boolean } | undefined> {
  const state = await hostHead(tree);
  if (state === "fine") return undefined;
  if (typeof state === "object")
    return { error: headRefusal(tree.code, tree.branch, state, "host"), repairable: false };
  const message = `HEAD in the worktree of ${tree.code} does not name ${tree.branch}`;
  const details = [`${headFile(tree)} was changed`];
  return { error: refused(message, { code: "guard", details, hint: REPAIR_FIX }), repairable: true };
}

/** Refuses unless the host's HEAD names the task's own branch. */
export async function assertOwnHead(tree: TaskTree): Promise<void> {
  const refusal = await hostRefusal(tree);
  if (refusal) throw refusal.error;
}

export async function inspectHead(tree: TaskTree): Promise<Finding[]> {
  const refusal = await hostRefusal(tree);
  if (!refusal) return [];
  const { message, details = [], hint = "" } = refusal.error.data;
  const detail = [message, ...details].join("; ");
  return [{ guard: "head", path: headFile(tree), detail, fix: hint, repairable: refusal.repairable }];
}

export async function repairHostHead(tree: TaskTree): Promise<string[]> {
  // A detached HEAD is always left alone, and may stay for days: no tick should pay for git to say so.
  if (OBJECT_ID.test(readPointer(headFile(tree))?.trimEnd() ?? "")) return [];
  const state = await hostHead(tree);
  if (state === "garbled") {
    restoreFile(headFile(tree), tableList(tree) === undefined ? `ref: refs/heads/${tree.branch}\n` : REFTABLE_STUB);
  } else if (state !== "repairable" || (await repairHead(await openWorktree(tree), tree.branch)) !== "repaired") {
    return [];
  }
  return [`HEAD no longer named ${tree.branch}, so lazy pointed it back. No file was changed. Stay on that branch.`];
}
