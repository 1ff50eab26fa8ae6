import { abortable } from "../common/async.ts";
import { errorCode, errorText } from "../common/errors.ts";
import { assess, MAX_AGE_DAYS, walkChain } from "./chain.ts";
import { type Image, type ImageRequest, LABEL, type Recipe } from "./recipe.ts";
import type { Workshop } from "./workshop.ts";

export type { ImageRequest } from "./recipe.ts";

const RETRY_REFRESH_AFTER_MS = 86_400_000;

/** The work on one image, which everybody who needs that image shares. */
interface Flight {
  image: Promise<Image>;
  listeners: Set<ImageRequest>;
  cancel: AbortController;
  /** The line that says what is being built, for those who join later. */
  heading?: string;
}

const flights = new Map<string, Flight>();

/** When the refresh of an aged image failed, by its id. Without this, each launch offline would wait for a build. */
const failedRefreshes = new Map<string, number>();

/** Runs `work` in a workshop, and discards what it built if it throws. */
async function inWorkshop<T>(request: ImageRequest, work: (workshop: Workshop) => Promise<T>): Promise<T> {
  const workshop = new (await import("./workshop.ts")).Workshop(request);
  try {
    return await work(workshop);
  } catch (error) {
    await workshop.discard().catch(() => {});
    throw error;
  }
}

async function bringUpToDate(request: ImageRequest, recipe: Recipe): Promise<Image> {
  const { image, changed, aged } = await assess(request.engine, recipe);
  const usable = changed ? undefined : image;
  const refresh = aged && Date.now() - (failedRefreshes.get(image?.id ?? "") ?? 0) > RETRY_REFRESH_AFTER_MS;
  if (usable && !refresh) return usable;
  if (refresh) request.progress(`${recipe.name} is more than ${MAX_AGE_DAYS} days old`);
  try {
    return await inWorkshop(request, async (workshop) => {
      const built = await workshop.build(recipe, image, refresh);
      await workshop.commit();
      return { ...built, reference: built.name };
    });
  } catch (error) {
    if (!usable || request.signal?.aborted || errorCode(error) === "no-engine") throw error;
    failedRefreshes.set(usable.id, Date.now());
    request.progress(`Warning: ${errorText(error)}\nThe old image is used, and lazy tries again tomorrow.`);
    return usable;
  }
}

function startFlight(key: string, request: ImageRequest, recipe: Recipe): Flight {
  const progress = (line: string): void => {
    flight.heading ??= line;
    for (const listener of flight.listeners) listener.progress(line);
  };
  const cancel = new AbortController();
  const image = bringUpToDate({ ...request, progress, signal: cancel.signal }, recipe);
  const flight: Flight = { image, cancel, listeners: new Set() };
  flights.set(key, flight);
  return flight;
}

/** The inspect is shared along with the build, or a caller could miss an image and then miss its build too. */
async function obtainShared(request: ImageRequest, recipe: Recipe): Promise<Image> {
  const key = `${request.engine.host} ${recipe.name} ${recipe.inputs}`;
  const flight = flights.get(key) ?? startFlight(key, request, recipe);
  const listener = { ...request };
  flight.listeners.add(listener);
  if (flight.heading) request.progress(flight.heading);
  try {
    return await abortable(flight.image, request.signal);
  } finally {
    flight.listeners.delete(listener);
    if (flight.listeners.size === 0) {
      flights.delete(key);
      flight.cancel.abort();
    }
  }
}

/** Images that are built, but that launches will get only after `commit`. */
export interface StagedImages {
  /** One for each of the installs. */
  images: Image[];
  commit(): Promise<void>;
  discard(): Promise<void>;
}

/** Rebuilds the images that these agents need, current or not. */
export function stageImages(
  request: Omit<ImageRequest, "install">,
  installs: ImageRequest["install"][],
): Promise<StagedImages> {
  return inWorkshop({ ...request, install: null }, async (workshop) => {
    const fromScratch = request.rebuild === "scratch";
    const rebuild = async (recipe: Recipe): Promise<Image> => {
      const { image, changed } = await assess(request.engine, recipe);
      // Someone who tries their own Dockerfile should not wait for a default image that is current.
      const isOnlyBase = request.settings.docker.dockerfile && !recipe.labels[LABEL.project];
      return image && isOnlyBase && !changed && !fromScratch ? image : workshop.build(recipe, image, fromScratch);
    };
    const images: Image[] = [];
    for (const install of installs) images.push(await walkChain({ ...request, install }, rebuild));
    return { images, commit: () => workshop.commit(), discard: () => workshop.discard() };
  });
}

/** The image for a task's container, built first if it is missing or out of date. */
export async function ensureImage(request: ImageRequest): Promise<{ id: string; name: string }> {
  const staged = request.rebuild && (await stageImages(request, [request.install]));
  await staged?.commit();
  const { id, name } = staged?.images[0] ?? (await walkChain(request, (recipe) => obtainShared(request, recipe)));
  return { id, name };
}
