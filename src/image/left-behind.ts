import { listImages, splitReference } from "../docker/images.ts";
import { imageStatus } from "./chain.ts";
import { type ImageRequest, LABEL, TAG } from "./recipe.ts";

/** A build that is this young may still be going on, and need its temporary name. */
const STAGING_MS = 6 * 3_600_000;

export interface OldImage {
  /** A name, or the id of an image that has none. */
  reference: string;
  title: string;
}

/** Lazy's images that no launch in this project will use again. Those of other projects are theirs to judge. */
export async function leftBehind(request: ImageRequest): Promise<OldImage[]> {
  const [chain, images] = await Promise.all([
    imageStatus({ ...request, install: null }),
    listImages(request.engine, LABEL.name),
  ]);
  // Layers for other agents start from an image of the chain, too.
  const current = new Set(chain.map(({ name }) => name));
  return images.flatMap(({ id, names, labels }) => {
    const [own = "", project] = [labels[LABEL.name], labels[LABEL.project]];
    if (project && project !== request.project.id) return [];
    if (names.length === 0) return [{ reference: id, title: `${id.slice(7, 19)} (was ${own})` }];
    const isOld = project
      ? !current.has(own) && !current.has(labels[LABEL.parent] ?? "")
      : Bun.semver.order(`${splitReference(own).tag}.0`, `${TAG}.0`) < 0;
    const isAbandoned = (name: string): boolean =>
      Date.now() - Number(name.split("-next-")[1]?.split("-")[0]) > STAGING_MS;
    // Any other name is one that the user gave, perhaps to an image that only inherits lazy's labels.
    const old = names.filter((name) => (name === own ? isOld : name.startsWith(own) && isAbandoned(name)));
    return old.map((name) => ({ reference: name, title: name }));
  });
}
