import type { AgentInstall } from "../agents/harness.ts";
import { VERSION } from "../common/version.ts";
import type { Project } from "../config/project.ts";
import type { Settings } from "../config/schema.ts";
import type { Engine } from "../docker/engine.ts";
import { parseRunArgs, platformOf } from "../docker/run-args.ts";
import type { Dockerfile, Platforms } from "./dockerfile.ts";

/** An identity, not a sign of freshness: lazy's major and minor version. */
export const TAG = VERSION.split(".").slice(0, 2).join(".");

/** What lazy notes on its images. An image inherits the labels of its base, so each build sets all of its own. */
export const LABEL = {
  name: "lazy.image.name",
  /** The id of the project that it was built for; empty if all projects share it. */
  project: "lazy.image.project",
  /** The name of the image that a layer was added to. */
  parent: "lazy.image.parent",
  inputs: "lazy.image.inputs",
  /** The ids of the watched images that it was built from. */
  bases: "lazy.image.bases",
  /** When it was last built without the cache, or else first built. */
  refreshed: "lazy.image.refreshed",
  /** Present if it has the account `user`. */
  user: "lazy.image.user",
  /** Followed by an agent's command: the version that it holds. */
  agent: "lazy.image.agent.",
};

export interface ImageRequest {
  engine: Engine;
  project: Project;
  settings: Settings;
  /** Null where no agent program is needed. */
  install: AgentInstall | null;
  progress(line: string): void;
  /** Builds even if the image is current: with the build cache, or without it and from freshly pulled bases. */
  rebuild?: "cached" | "scratch";
  /** Shows all of the build's output, in place of a sample. */
  verbose?: boolean;
  signal?: AbortSignal;
}

export interface Image {
  id: string;
  name: string;
  /** The name that leads to it now, which is a temporary one until its build is committed. */
  reference: string;
  labels: Record<string, string>;
}

/** One image of the chain from the base to what a container runs. */
export interface Recipe {
  name: string;
  /** A hash of all that calls for a rebuild when it changes. */
  inputs: string;
  /** Images of others that call for a rebuild when they change. */
  watched: string[];
  labels: Record<string, string>;
  /** The work of a build, which a launch with a current image never pays for. */
  prepare(): Promise<Ingredients>;
}

export interface Ingredients {
  /** What messages call the image, and what they advise if a step fails. */
  title: string;
  hint: string;
  dockerfile: Dockerfile;
  /** Lazy's own image that it starts from, by each name that the Dockerfile has for it. */
  parent?: { image: Image; names: string[] };
  /** The Dockerfile's path in the project, if the project is its context. */
  projectPath?: string;
  files?: Record<string, string>;
  /** Throws if the result must not be used. */
  verify?(id: string): Promise<void>;
}

export function platformsOf({ engine, settings }: Pick<ImageRequest, "engine" | "settings">): Platforms {
  const BUILD = engine.arch === "x64" ? "linux/amd64" : "linux/arm64";
  const TARGET = platformOf(parseRunArgs(settings.docker.run_args)) ?? BUILD;
  return { BUILD, TARGET, foreign: TARGET === BUILD ? undefined : TARGET };
}
