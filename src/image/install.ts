import type { AgentInstall } from "../agents/harness.ts";
import { harnessOf } from "../agents/registry.ts";
import type { Settings } from "../config/schema.ts";
import { resolveProfile } from "../config/settings.ts";

/** What an image must hold for an agent or a profile. */
export function installOf(settings: Settings, agent: string = settings.agent.agent_id): AgentInstall | null {
  const profile = resolveProfile(settings, { agent });
  return harnessOf(profile).install(profile);
}
