import type { HarnessName, Profile } from "../config/schema.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { command } from "./command.ts";
import { cursor } from "./cursor.ts";
import type { Harness } from "./harness.ts";
import { pi } from "./pi.ts";

const HARNESSES: Record<HarnessName, Harness> = { "claude-code": claudeCode, codex, pi, cursor, command };

export function harnessOf(profile: Profile): Harness {
  return HARNESSES[profile.harness];
}
