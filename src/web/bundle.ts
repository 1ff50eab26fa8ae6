import { join } from "node:path";

/**
 * A macro: it runs while lazy is built, and leaves only its result in the executable.
 * A macro cannot call Bun.build, since the bundler is waiting for it, so another process does the work.
 */
export function bundle(entry: string): string {
  const path = join(import.meta.dir, "page", entry);
  const { success, stdout, stderr } = Bun.spawnSync([process.execPath, "build", "--production", path]);
  if (!success) throw new Error(`The dashboard's ${entry} did not build:\n${stderr}`);
  return stdout.toString();
}
