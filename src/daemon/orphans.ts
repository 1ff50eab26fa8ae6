import { existsSync } from "node:fs";
import { errorCode } from "../common/errors.ts";
import type { Project } from "../config/project.ts";
import { listContainers, removeContainer } from "../docker/containers.ts";
import { connectEngine } from "../docker/engine.ts";
import { DockerRunner } from "../runner/docker.ts";
import type { Core } from "../tasks/core.ts";

/** Removes the project's containers that no task owns, such as one that the engine made for a daemon that then died. */
export async function removeOrphans(core: Core): Promise<void> {
  const { docker } = core.runners;
  if (!(docker instanceof DockerRunner)) return;
  try {
    const engine = await docker.engine();
    const containers = await listContainers(engine, { "lazy.project": core.project.id, "lazy.task": "" });
    for (const { id, name, labels } of containers) {
      const taskId = labels["lazy.task"] ?? "";
      await core.locks.sandbox.run(taskId, async () => {
        if (core.store.tasks.where("id = ? AND runner = 'docker'", taskId).length > 0) return;
        await removeContainer(engine, id);
        core.log(`removed the container ${name}, which no task owns`);
      });
    }
  } catch (error) {
    if (errorCode(error) !== "no-engine") throw error;
  }
}

/** No daemon will come for the containers of a repository that was deleted. Their worktrees stay, with any work in them. */
export async function removeContainersOfDeleted(project: Project): Promise<void> {
  const engine = await connectEngine(project.env);
  const containers = await listContainers(engine, { "lazy.project": project.id, "lazy.task": "" });
  // A new repository in its place has the same label, and its daemon tells its own containers from these.
  if (!existsSync(project.stateDir)) await Promise.all(containers.map(({ id }) => removeContainer(engine, id)));
}
