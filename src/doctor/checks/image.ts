import { type ImageStatus, imageStatus, MAX_AGE_DAYS } from "../../image/chain.ts";
import { lastFailure } from "../../image/failures.ts";
import { installOf } from "../../image/install.ts";
import type { ImageRequest } from "../../image/recipe.ts";
import { type Check, error, listing, ok, type Patient, warning } from "../check.ts";

const PROBLEMS: Record<Exclude<ImageStatus["state"], "current">, string> = {
  missing: "is not built yet",
  changed: "is stale: something that it is built from has changed",
  aged: `is stale: it is more than ${MAX_AGE_DAYS} days old`,
};

/** What a launch with the default agent would ask for. */
export async function imageRequest(patient: Patient): Promise<ImageRequest | undefined> {
  const { project, settings, progress, noRepository } = patient;
  const engine = await patient.engine();
  if (!engine || !settings || (noRepository && settings.docker.dockerfile)) return undefined;
  return { engine, project, settings, progress, install: installOf(settings) };
}

export const image: Check = {
  name: "image",
  async run(patient) {
    const request = await imageRequest(patient);
    if (!request) return undefined;
    const chain = await imageStatus(request);
    const due = chain.find(({ state }) => state !== "current");
    if (!due || due.state === "current") return ok(chain.at(-1)?.name ?? "");
    const failure = due.state === "aged" ? undefined : lastFailure(patient.project, due.recipe);
    if (failure)
      return error(listing(failure.message, failure.details?.slice(-8)), failure.hint ?? "Run `lazy system build`.");
    const now = due.state === "aged" ? "lazy system build --no-cache" : "lazy system build";
    return warning(`${due.name} ${PROBLEMS[due.state]}`, `The next launch builds it. To do that now, run \`${now}\`.`);
  },
};
