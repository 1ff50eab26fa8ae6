import { join } from "node:path";
import type { Env } from "../common/env.ts";
import { type ErrorData, errorData } from "../common/errors.ts";
import { findProject, lazyHome, type Project } from "./project.ts";

/** For commands that work anywhere. Outside a repository, `project` stands for the folder and has no state. */
export function findPlace(cwd: string, env: Env): { project: Project; noRepository?: ErrorData } {
  try {
    return { project: findProject(cwd, env) };
  } catch (error) {
    const home = lazyHome(env);
    const absent = join(home, "no-repository");
    const project = { id: "none", root: cwd, gitDir: absent, stateDir: absent, worktreesDir: absent, home, env };
    return { project, noRepository: errorData(error) };
  }
}
