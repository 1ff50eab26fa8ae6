import { type LazyError, refused } from "../common/errors.ts";
import { keepFirst } from "../common/text.ts";

/** Something in a task's worktree that lazy will not work with. */
export interface Finding {
  guard: "pointer" | "submodule" | "worktree-config" | "head" | "nested";
  /** The absolute path of the file or folder at fault. */
  path: string;
  /** What is wrong, naming the path. */
  detail: string;
  fix: string;
  /** Whether `repairTree` puts it right. */
  repairable: boolean;
}

export const REPAIR_FIX = "Run `lazy doctor --repair-git-pointers`; it keeps the task's work and deletes nothing.";

/** Throws if there is any finding. */
export function refuseFindings(code: string, findings: Finding[]): void {
  if (findings.length > 0) throw guardRefusal(code, findings);
}

function guardRefusal(code: string, findings: Finding[]): LazyError {
  const onlyNested = findings.every((finding) => finding.guard === "nested");
  return refused(
    onlyNested
      ? `${code} has a nested git repository in its worktree`
      : `it is not safe to run git in the worktree of ${code}`,
    {
      code: "guard",
      details: keepFirst(findings.map((finding) => finding.detail)),
      hint: [...new Set(findings.map((finding) => finding.fix))].slice(0, 5).join("\n"),
    },
  );
}
