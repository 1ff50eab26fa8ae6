import { test } from "bun:test";
import { containerTest } from "./engine.ts";
import type { RunnerType } from "./project.ts";

/** Defines a test once on the host-process runner and once in a container. */
export function onEachRunner(name: string, body: (runner: RunnerType) => Promise<void>, timeoutMs = 120_000) {
  test(`${name} (host-process)`, () => body("host-process"), timeoutMs);
  containerTest(`${name} (docker)`, () => body("docker"), timeoutMs);
}
