import { existsSync, statSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dir, "..", "..");

/** The compiled lazy, built again first if the source is newer. */
export const LAZY = join(ROOT, "dist", "lazy");

function isStale() {
  if (!existsSync(LAZY)) return true;
  const built = statSync(LAZY).mtimeMs;
  const sources = [...new Bun.Glob("src/**").scanSync(ROOT), "build.ts", "package.json", "Dockerfile.runner"];
  return sources.some((file) => statSync(join(ROOT, file)).mtimeMs > built);
}

if (isStale()) {
  const build = Bun.spawnSync([process.execPath, "build.ts"], { cwd: ROOT });
  if (!build.success) throw new Error(`The build failed:\n${build.stderr}`);
}
