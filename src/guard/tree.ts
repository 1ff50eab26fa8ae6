import type { Project } from "../config/project.ts";

/** What the guards need to know of a task that has a worktree. */
export interface TaskTree {
  project: Project;
  id: string;
  code: string;
  /** The task's own branch, without `refs/heads/`. */
  branch: string;
  /** The worktree. */
  path: string;
  /** `<common git dir>/worktrees/<name>`. */
  adminDir: string;
  /** The target's full ref name, or a commit id if that is gone. */
  base: string;
  /** Patterns of paths where the project's own build makes repositories. */
  allowNested: string[];
}
