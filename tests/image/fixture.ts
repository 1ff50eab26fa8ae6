import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { findProject } from "../../src/config/project.ts";
import { settingsSchema } from "../../src/config/schema.ts";
import { connectEngine } from "../../src/docker/engine.ts";
import { imageStatus } from "../../src/image/chain.ts";
import { ensureImage } from "../../src/image/ensure.ts";
import { DOCKER_HOST } from "../support/engine.ts";
import { removeImagesAfterwards } from "../support/images.ts";
import { scratchDir, sealedEnv, writeFiles } from "../support/scratch.ts";

export const SLOW = 300_000;

/** A project whose image is built from `Dockerfile.lazy`. */
export function imageProject(files, docker = {}) {
  const dir = scratchDir();
  const root = join(dir, "project");
  mkdirSync(join(root, ".git"), { recursive: true });
  writeFiles(root, files);
  const project = findProject(root, sealedEnv(join(dir, "home"), { DOCKER_HOST }));
  if (DOCKER_HOST) removeImagesAfterwards(project.id);

  const request = async ({ agents, ...overrides } = {}) => ({
    engine: await connectEngine(project.env),
    project,
    settings: settingsSchema.parse({
      agents,
      docker: { dockerfile: "Dockerfile.lazy", build_network: "host", ...docker },
    }),
    install: null,
    progress() {},
    ...overrides,
  });
  return {
    project,
    request,
    write: (more) => writeFiles(root, more),
    states: async () => (await imageStatus(await request())).map(({ state }) => state),
    async ensure(overrides = {}) {
      const lines = [];
      const image = await ensureImage(await request({ progress: (line) => lines.push(line), ...overrides }));
      return { ...image, log: lines.join("\n") };
    },
  };
}
