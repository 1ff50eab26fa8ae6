import { refused } from "../common/errors.ts";
import type { HarnessName, Profile } from "../config/schema.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { command } from "./command.ts";
import type { Harness } from "./harness.ts";

const HARNESSES: Partial<Record<HarnessName, Harness>> = { "claude-code": claudeCode, codex, command };

export function harnessOf(profile: Profile): Harness {
  const harness = HARNESSES[profile.harness];
  if (!harness) throw refused(`the ${profile.harness} harness is not available`);
  return harness;
}
