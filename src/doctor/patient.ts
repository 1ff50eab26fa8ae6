import type { Env } from "../common/env.ts";
import { findPlace } from "../config/place.ts";
import type { Project } from "../config/project.ts";
import type { Settings } from "../config/schema.ts";
import { inspectSettings } from "../config/settings.ts";
import { connectEngine, type Engine } from "../docker/engine.ts";
import { readStore } from "../store/store.ts";
import type { Patient } from "./check.ts";

/** Below the limit of a check, so that those that wait for a dead engine are left out rather than timed out. */
const ENGINE_LIMIT_MS = 5000;

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function agreedSettings(project: Project): Settings | undefined {
  const report = attempt(() => inspectSettings(project));
  return report?.untrusted.length === 0 ? report.settings : undefined;
}

export function admit(cwd: string, env: Env, front: Pick<Patient, "progress" | "daemon" | "call">): Patient {
  const { project, noRepository } = findPlace(cwd, env);
  const settings = agreedSettings(project);
  let connection: Promise<Engine> | undefined;
  const connect = (): Promise<Engine> => (connection ??= connectEngine(env, ENGINE_LIMIT_MS));
  const needsEngine = settings?.runner.type !== "host-process";
  return {
    project,
    noRepository,
    settings,
    store: noRepository ? undefined : attempt(() => readStore(project)),
    connect: needsEngine ? connect : undefined,
    engine: async () => (needsEngine ? connect().catch(() => undefined) : undefined),
    ...front,
  };
}
