import { homedir } from "node:os";
import { join } from "node:path";
import type { Env } from "../common/env.ts";
import { errorData, refused } from "../common/errors.ts";
import { readText } from "../common/files.ts";

/** What lazy uses of the docker CLI's `config.json`. */
export interface CliConfig {
  currentContext?: string;
  auths?: Record<string, { auth?: string; identitytoken?: string; registrytoken?: string }>;
  credsStore?: string;
  credHelpers?: Record<string, string>;
  proxies?: Record<string, Record<string, string>>;
}

export function cliConfigDir(env: Env): string {
  return env.DOCKER_CONFIG || join(env.HOME ?? homedir(), ".docker");
}

/** One of the docker CLI's JSON files; undefined if it is missing or empty. */
export function readCliFile<T>(path: string): T | undefined {
  try {
    return JSON.parse(readText(path)?.trim() || "null") ?? undefined;
  } catch (error) {
    throw refused(`Docker's settings in ${path} cannot be read`, {
      details: [errorData(error).message],
      hint: "Repair or remove that file.",
    });
  }
}

export function readCliConfig(env: Env): CliConfig {
  return readCliFile<CliConfig>(join(cliConfigDir(env), "config.json")) ?? {};
}
