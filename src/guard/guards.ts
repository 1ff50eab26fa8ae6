import { type Finding, refuseFindings } from "./finding.ts";
import { inspectGitFiles } from "./handle.ts";
import { assertOwnHead, forgetHead, inspectHead, repairHostHead } from "./head.ts";
import { assertNoNested, forgetNested, inspectNested } from "./nested.ts";
import { repairNested } from "./nested-repair.ts";
import { lostFolders, repairPointers } from "./pointers.ts";
import { repairSubmodules } from "./submodules.ts";
import type { TaskTree } from "./tree.ts";
import { inspectWorktreeConfig } from "./worktree-config.ts";

export type { Finding } from "./finding.ts";
export { archiveQuarantines } from "./nested-repair.ts";
export { isQuarantine, QUARANTINE_EXCLUDES } from "./quarantine.ts";
export { ScanBudget } from "./scan-budget.ts";

/** What every guard finds. It changes nothing. */
export async function inspectTree(tree: TaskTree): Promise<Finding[]> {
  const files = inspectGitFiles(tree);
  // Judging HEAD can take git, which may not run until those files are right.
  const head = files.length === 0 ? await inspectHead(tree) : [];
  return [...files, ...head, ...(await inspectNested(tree))];
}

/** Refuses unless lazy may commit, sync, record or accept in the worktree. */
export async function assertSound(tree: TaskTree, options: { nested: boolean }): Promise<void> {
  refuseFindings(tree.code, inspectGitFiles(tree));
  await assertOwnHead(tree);
  if (options.nested) await assertNoNested(tree);
}

/**
 * Puts right what can be, and returns a sentence for each repair. While an agent or a person holds the task, only the
 * pointer files are restored. Without `scan`, nested repositories are not looked for.
 */
export async function repairTree(tree: TaskTree, options: { held: boolean; scan: boolean }): Promise<string[]> {
  if (lostFolders(tree).length > 0) return [];
  const repairs = repairPointers(tree);
  if (options.held) return repairs;
  repairs.push(...repairSubmodules(tree));
  if (inspectWorktreeConfig(tree.project).length === 0) repairs.push(...(await repairHostHead(tree)));
  if (options.scan) repairs.push(...(await repairNested(tree)));
  return repairs;
}

/** Drops what is remembered of a task whose worktree is gone. */
export function forgetTree(id: string): void {
  forgetHead(id);
  forgetNested(id);
}
