import { readFileSync, realpathSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { usage } from "../common/errors.ts";
import { readText, unlessMissing } from "../common/files.ts";
import { sha256 } from "../common/text.ts";
import { splitReference } from "../docker/images.ts";
import { type Dockerfile, parseDockerfile } from "./dockerfile.ts";
import { probeImage } from "./probe.ts";
import { type Image, type ImageRequest, type Ingredients, LABEL, platformsOf, type Recipe, TAG } from "./recipe.ts";
import { RUNNER } from "./runner-recipe.ts";

const DOCKERFILE_LIMIT_BYTES = 1 << 20;

export interface CustomDockerfile {
  /** Relative to the project root. */
  path: string;
  dockerfile: Dockerfile;
  /** How it spells the default image; empty if it does not use it. */
  runnerNames: string[];
}

/** The path relative to the root. A repository's settings must not make lazy read the user's other files. */
function insideProject(root: string, path: string, setting: string): string {
  const full = resolve(root, path);
  const inside = relative(root, unlessMissing(() => realpathSync(full)) ?? full);
  if (!/^\.\.(\/|$)|(^|\/)\.git(\/|$)/i.test(inside)) return inside;
  throw usage(`[docker] ${setting} leads outside the project's files: ${path}`, {
    hint: "Give a path inside the project, relative to its root.",
  });
}

/** Reads the project root's Dockerfile, if the settings name one. A task's copy never counts. */
export function readCustomDockerfile(request: ImageRequest): CustomDockerfile | undefined {
  const { root } = request.project;
  const written = request.settings.docker.dockerfile;
  if (!written) return undefined;
  const path = insideProject(root, written, "dockerfile");
  const stats = unlessMissing(() => statSync(join(root, path)));
  if (!stats?.isFile() || stats.size > DOCKERFILE_LIMIT_BYTES) {
    const problem = stats ? "is not a file of at most 1 MB" : "does not exist";
    throw usage(`[docker] dockerfile names ${written}, which ${problem} in ${root}`, {
      hint: "Correct the path, or write the file: it can begin with `FROM lazy-runner`.",
    });
  }
  const dockerfile = parseDockerfile(readText(join(root, path)) ?? "", path, platformsOf(request));
  const references = dockerfile.bases.map(({ reference }) => reference);
  return { path, dockerfile, runnerNames: references.filter((name) => splitReference(name).repository === RUNNER) };
}

/** The files that one entry of `build_inputs` stands for: a file, all beneath a folder, or a pattern's matches. */
export function inputFiles(root: string, entry: string): string[] {
  const path = insideProject(root, entry, "build_inputs");
  const stats = unlessMissing(() => statSync(join(root, path)));
  if (stats?.isFile()) return [path];
  const [folder, pattern] = stats ? [path, "**"] : ["", path];
  const matches = unlessMissing(() => [...new Bun.Glob(pattern).scanSync({ cwd: join(root, folder), dot: true })]);
  return (matches ?? []).map((match) => join(folder, match)).filter((match) => !/(^|\/)\.(git|lazy)\//.test(match));
}

function hashInputs(root: string, entries: string[]): string[] {
  const files = [...new Set(entries.flatMap((entry) => inputFiles(root, entry)))].sort();
  return files.map((file) => `${file} ${sha256(readFileSync(join(root, file)))}`);
}

/** The project is part of the hash: the same text copies other files in another project. */
export function customName(...parts: (string | undefined)[]): string {
  return `lazy-custom-${sha256(JSON.stringify(parts)).slice(0, 12)}:${TAG}`;
}

export function customRecipe(request: ImageRequest, custom: CustomDockerfile, runner: Image | undefined): Recipe {
  const { engine, project, settings } = request;
  const { path, dockerfile, runnerNames } = custom;
  const platform = platformsOf(request).foreign;
  return {
    name: customName(project.id, dockerfile.text, platform),
    inputs: sha256(JSON.stringify([runner?.id, hashInputs(project.root, settings.docker.build_inputs)])),
    watched: dockerfile.bases.map(({ reference }) => reference).filter((name) => !runnerNames.includes(name)),
    labels: { [LABEL.project]: project.id },
    prepare: async (): Promise<Ingredients> => ({
      title: path,
      hint: `Fix ${path} and launch again. \`lazy system build\` builds it on demand, with all of its output.`,
      dockerfile,
      parent: runner && { image: runner, names: runnerNames },
      projectPath: path,
      verify: async (image: string): Promise<void> =>
        void (await probeImage(engine, { image, platform, title: `the image of ${path}` })),
    }),
  };
}
