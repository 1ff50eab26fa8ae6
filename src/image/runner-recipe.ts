/// <reference path="./text-files.d.ts" />
import text from "../../Dockerfile.runner" with { type: "text" };
import { sha256 } from "../common/text.ts";
import { parseDockerfile } from "./dockerfile.ts";
import { type ImageRequest, type Ingredients, LABEL, platformsOf, type Recipe, TAG } from "./recipe.ts";

export const RUNNER = "lazy-runner";
export const RUNNER_DOCKERFILE: string = text;

/** The version of Claude Code that the default image holds. */
const RUNNER_CLAUDE_VERSION = /CLAUDE_CODE_VERSION=(\S+)/.exec(text)?.[1] ?? "";

/** The stage that has npm. Agent layers repeat it word for word, and so share its cache. */
export const FETCH_STAGE = /^FROM .* AS fetch\n.*\n/m.exec(text)?.[0] ?? "";

export const DOWNLOAD_HINT = "Check your network, then launch again or run `lazy system build`.";

export function runnerRecipe(request: ImageRequest): Recipe {
  const platforms = platformsOf(request);
  const name = `${RUNNER}${platforms.foreign?.replace("linux/", "-") ?? ""}:${TAG}`;
  return {
    name,
    inputs: sha256(text),
    watched: [],
    labels: { [LABEL.project]: "", [LABEL.user]: "user", [`${LABEL.agent}claude`]: RUNNER_CLAUDE_VERSION },
    prepare: async (): Promise<Ingredients> => ({
      title: "the default image",
      hint: DOWNLOAD_HINT,
      dockerfile: parseDockerfile(text, "Dockerfile.runner", platforms),
    }),
  };
}
