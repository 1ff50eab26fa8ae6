import type { Engine } from "../docker/engine.ts";
import { inspectImage } from "../docker/images.ts";
import { customRecipe, readCustomDockerfile } from "./custom-recipe.ts";
import { layerRecipe, needsLayer } from "./layer-recipe.ts";
import { type Image, type ImageRequest, LABEL, type Recipe } from "./recipe.ts";
import { runnerRecipe } from "./runner-recipe.ts";

export const MAX_AGE_DAYS = 14;

export interface Assessment {
  /** What bears the recipe's name now. */
  image?: Image;
  /** An input or a base differs from what it was built with. */
  changed: boolean;
  aged: boolean;
}

/** Compares an image with its recipe, by one round of inspects. */
export async function assess(engine: Engine, { name, inputs, watched }: Recipe): Promise<Assessment> {
  const [found, ...bases] = await Promise.all([name, ...watched].map((each) => inspectImage(engine, each)));
  if (!found) return { changed: false, aged: false };
  const { id, labels } = found;
  // A base that was pruned since is no reason to build.
  const baseMoved = bases.some((base) => base && !labels[LABEL.bases]?.includes(base.id));
  return {
    image: { id, name, reference: name, labels },
    changed: labels[LABEL.inputs] !== inputs || baseMoved,
    aged: Date.now() - Date.parse(labels[LABEL.refreshed] ?? "") > MAX_AGE_DAYS * 86_400_000,
  };
}

/** Obtains each image that a task needs, in order: the default one, the project's own, and lazy's layer on top. */
export async function walkChain(request: ImageRequest, obtain: (recipe: Recipe) => Promise<Image>): Promise<Image> {
  const custom = readCustomDockerfile(request);
  const runner = (): Promise<Image> => obtain(runnerRecipe(request));
  const base = custom
    ? await obtain(customRecipe(request, custom, custom.runnerNames.length > 0 ? await runner() : undefined))
    : await runner();
  return needsLayer(base, request.install) ? obtain(layerRecipe(request, base)) : base;
}

export interface ImageStatus {
  name: string;
  recipe: Recipe;
  state: "current" | "missing" | "changed" | "aged";
}

/** The state of each image that a task needs, as far as that can be told without building. */
export async function imageStatus(request: ImageRequest): Promise<ImageStatus[]> {
  const chain: ImageStatus[] = [];
  let inherited: Record<string, string> = {};
  await walkChain(request, async (recipe) => {
    const { image, changed, aged } = await assess(request.engine, recipe);
    const { name } = recipe;
    chain.push({ name, recipe, state: !image ? "missing" : changed ? "changed" : aged ? "aged" : "current" });
    inherited = image?.labels ?? { ...inherited, ...recipe.labels };
    return image ?? { id: "", name, reference: name, labels: inherited };
  });
  return chain;
}
