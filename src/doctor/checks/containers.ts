import { count, keepFirst } from "../../common/text.ts";
import { listContainers, removeContainer } from "../../docker/containers.ts";
import { type Check, listing, ok, warning } from "../check.ts";

export const containers: Check = {
  name: "containers",
  async run({ project, store, engine: findEngine }) {
    const engine = await findEngine();
    if (!engine || !store) return undefined;
    // A task is stored before its container is made, so the containers are listed first.
    const all = await listContainers(engine, { "lazy.project": project.id });
    const owners = new Set(store.tasks.where("runner IS NOT NULL OR intent IS NOT NULL").map(({ id }) => id));
    const orphans = all.filter(({ labels }) => !owners.has(labels["lazy.task"] ?? ""));
    if (orphans.length === 0) return ok(`${all.length} in use, none orphaned`);
    const repair = async (): Promise<string[]> => {
      await Promise.all(orphans.map(({ id }) => removeContainer(engine, id)));
      return orphans.map(({ name }) => `Removed the container ${name}`);
    };
    const detail = listing(
      `${count(orphans.length, "container")} without a task`,
      keepFirst(orphans.map(({ name }) => name)),
    );
    return warning(detail, "`lazy doctor --fix` removes them. A task's files are on this machine, and stay.", repair);
  },
};
