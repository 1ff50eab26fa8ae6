import { describe, test } from "bun:test";

/** The engine for container tests: `bun run test` sets this once an engine has answered. */
export const DOCKER_HOST = process.env.DOCKER_HOST;

if (!DOCKER_HOST && process.env.CI) throw new Error("Container tests must run in CI, and no Docker engine answers");

export const containerTest = test.skipIf(!DOCKER_HOST);
export const describeContainers = describe.skipIf(!DOCKER_HOST);

/** The docker CLI, for looking at what lazy did. Throws on failure. */
export function docker(...args: string[]) {
  const result = Bun.spawnSync(["docker", ...args], { env: { PATH: process.env.PATH, DOCKER_HOST } });
  if (result.exitCode !== 0) throw new Error(`docker ${args.join(" ")}: ${result.stderr}`);
  return result.stdout.toString().trimEnd();
}
