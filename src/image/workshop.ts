import { errorCode, errorText, failed } from "../common/errors.ts";
import { buildImage } from "../docker/build.ts";
import { type ImageState, inspectImage, listImages, removeImage, tagImage } from "../docker/images.ts";
import { pullImage } from "../docker/pull.ts";
import { packContext } from "./context.ts";
import type { BaseImage, Dockerfile } from "./dockerfile.ts";
import { forgetFailure, noteFailure } from "./failures.ts";
import { type Image, type ImageRequest, LABEL, platformsOf, type Recipe, TAG } from "./recipe.ts";
import { RUNNER } from "./runner-recipe.ts";

/** Builds images under temporary names. No launch sees them before `commit`, and `discard` leaves all as it was. */
export class Workshop {
  private readonly built = new Map<string, Image>();
  private readonly temporaryNames: string[] = [];
  /** What each base image was before it was pulled again. */
  private readonly repulled = new Map<string, string>();

  constructor(private readonly request: ImageRequest) {}

  /** Builds a recipe once. `previous` is the image that it will replace. */
  async build(recipe: Recipe, previous: Image | undefined, fromScratch: boolean): Promise<Image> {
    const done = this.built.get(recipe.name);
    if (done) return done;
    try {
      const image = await this.make(recipe, previous, fromScratch);
      this.built.set(recipe.name, image);
      forgetFailure(this.request.project, recipe);
      return image;
    } catch (error) {
      noteFailure(this.request.project, recipe, error);
      throw error;
    }
  }

  private async make(recipe: Recipe, previous: Image | undefined, fromScratch: boolean): Promise<Image> {
    const { engine, project, settings, progress, signal, verbose = false } = this.request;
    const { title, hint, dockerfile, parent, projectPath, files, verify } = await recipe.prepare();
    progress(`Building ${recipe.name} (${title})${fromScratch ? " from scratch" : ""}`);

    const bases = new Map<string, ImageState>();
    for (const base of dockerfile.bases.filter(({ reference }) => !parent?.names.includes(reference))) {
      bases.set(base.reference, await this.fetch(base, fromScratch));
    }
    const text = dockerfile.rename(new Map(parent?.names.map((name) => [name, parent.image.reference])));
    const path = projectPath ?? "Dockerfile";
    const content = { ...files, [path]: await this.withFrontend(dockerfile, text, fromScratch) };
    const sources = [...bases.values()].some(({ hasTriggers }) => hasTriggers) ? ["."] : dockerfile.sources;

    const reference = `${recipe.name}-next-${Date.now()}-${crypto.randomUUID().slice(0, 8)}`;
    this.temporaryNames.push(reference);
    await buildImage(engine, {
      title,
      hint,
      tag: reference,
      context: packContext(content, projectPath ? { project, dockerfile: path, sources } : undefined),
      dockerfile: path,
      labels: {
        ...recipe.labels,
        [LABEL.name]: recipe.name,
        [LABEL.inputs]: recipe.inputs,
        [LABEL.bases]: recipe.watched.map((name) => bases.get(name)?.id).join(" "),
        // Cached layers are as old as they were, so a cached build does not restart the clock.
        [LABEL.refreshed]: (!fromScratch && previous?.labels[LABEL.refreshed]) || new Date().toISOString(),
      },
      network: settings.docker.build_network,
      platform: platformsOf(this.request).foreign,
      useCache: !fromScratch,
      env: project.env,
      progress,
      verbose,
      signal,
    });
    const { id, labels } = await this.mustExist(reference);
    await verify?.(id);
    return { id, name: recipe.name, reference, labels };
  }

  /** Gives the images their names. */
  async commit(): Promise<void> {
    const { engine } = this.request;
    for (const { id, name } of this.built.values()) {
      // The image that loses its name now stays until the next build: a launch may just have been given its id.
      const earlier = await listImages(engine, `${LABEL.name}=${name}`);
      for (const image of earlier.filter(({ names }) => names.length === 0)) await removeImage(engine, image.id);
      await tagImage(engine, id, name);
      if (name === `${RUNNER}:${TAG}`) await tagImage(engine, id, RUNNER);
    }
    this.repulled.clear();
    await this.discard();
  }

  async discard(): Promise<void> {
    const { engine } = this.request;
    for (const name of this.temporaryNames.splice(0).reverse()) await removeImage(engine, name);
    for (const [name, id] of this.repulled) if (!name.includes("@")) await tagImage(engine, id, name);
    this.repulled.clear();
  }

  private async mustExist(reference: string): Promise<ImageState> {
    const image = await inspectImage(this.request.engine, reference);
    if (image) return image;
    throw failed(`Docker ended its work on ${reference} without making the image`, { hint: "Try again." });
  }

  /** Pulls a base that is missing. An image that was built on this machine is never replaced by a namesake. */
  private async fetch({ reference, platform }: BaseImage, again: boolean): Promise<ImageState> {
    const { engine, project, progress, signal } = this.request;
    const wanted = platform ?? platformsOf(this.request).TARGET;
    const local = await inspectImage(engine, reference);
    const fits = local && (wanted.startsWith(local.platform) || !local.fromRegistry);
    if (fits && (!again || !local.fromRegistry || this.repulled.has(reference))) return local;
    try {
      const explicit = platform ?? platformsOf(this.request).foreign;
      await pullImage(engine, { reference, platform: explicit, env: project.env, progress, signal });
      if (local) this.repulled.set(reference, local.id);
    } catch (error) {
      if (!fits || errorCode(error) !== "pull") throw error;
      progress(`Warning: ${errorText(error)}\nThe copy on this machine is used.`);
    }
    return this.mustExist(reference);
  }

  /** Most `# syntax=` lines only name a newer copy of what the engine has built in. */
  private async withFrontend({ frontend }: Dockerfile, text: string, again: boolean): Promise<string> {
    if (!frontend) return text;
    try {
      await this.fetch({ reference: frontend, platform: platformsOf(this.request).BUILD }, again);
      return text;
    } catch (error) {
      if (errorCode(error) !== "pull" || !/(^|\/)docker\/dockerfile(:|@|$)/.test(frontend)) throw error;
      this.request.progress(`Warning: ${frontend} could not be pulled. The engine's own Dockerfile syntax is used.`);
      return text.replace(/^#\s*syntax\s*=.*/im, "#");
    }
  }
}
