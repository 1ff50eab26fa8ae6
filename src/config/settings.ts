import { refused } from "../common/errors.ts";
import { nearest } from "../common/text.ts";
import { type Project, settingsFiles } from "./project.ts";
import { type Layer, readLayer } from "./read.ts";
import { HARNESS_NAMES, type Profile, type Settings, settingsSchema } from "./schema.ts";
import { needingTrust, trustedLines, withoutLines } from "./trust.ts";

/** Lists that a project adds to. The user's entries come last, so that it cannot undo their limits and protections. */
const JOINED_LISTS = new Set(["run_args", "protected"]);

function overlay(user: Layer, project: Layer): Layer {
  const merged = structuredClone(user);
  for (const [section, table] of Object.entries(project)) {
    merged[section] ??= {};
    const into = merged[section];
    for (const [key, value] of Object.entries(table)) {
      const joined = JOINED_LISTS.has(key) && Array.isArray(into[key]);
      into[key] = joined ? [...(value as string[]), ...(into[key] as string[])] : value;
    }
  }
  return merged;
}

export interface SettingsReport {
  /** Both files together, agreed to or not. */
  settings: Settings;
  /** The same without the untrusted lines, for work that is under way and cannot be refused. */
  agreed: Settings;
  /** The user's own file alone. */
  user: Settings;
  /** The lines of `lazy.toml` that need the user's agreement, and those among them that lack it. */
  sensitive: string[];
  untrusted: string[];
}

export function inspectSettings(project: Project): SettingsReport {
  const [userFile, projectFile] = settingsFiles(project);
  const [userLayer, projectLayer] = [readLayer(userFile), readLayer(projectFile)];
  const user = settingsSchema.parse(userLayer);
  const sensitive = needingTrust(projectLayer, user);
  const trusted = sensitive.length > 0 ? trustedLines(project) : [];
  const untrusted = sensitive.filter((line) => !trusted.includes(line));
  const merge = (layer: Layer): Settings => settingsSchema.parse(overlay(userLayer, layer));
  const settings = merge(projectLayer);
  const agreed = untrusted.length === 0 ? settings : merge(withoutLines(projectLayer, untrusted));
  return { settings, agreed, user, sensitive, untrusted };
}

/** The settings in force. Lines that the user has not agreed to are refused, never skipped. */
export function loadSettings(project: Project): Settings {
  const { settings, untrusted } = inspectSettings(project);
  if (untrusted.length === 0) return settings;
  throw refused("lazy.toml has settings that reach outside the container, and you have not agreed to them", {
    code: "untrusted",
    details: untrusted,
    hint: "If you trust them, run `lazy trust --yes`.",
  });
}

/** A profile by name, with a task's own choice of model and effort on top. */
export function resolveProfile(
  settings: Settings,
  choice: { agent: string; model?: string | null; effort?: string | null },
): Profile {
  const builtIn = HARNESS_NAMES.filter((name) => name !== "command");
  const harness = builtIn.find((name) => name === choice.agent);
  const profile: Profile | undefined = Object.hasOwn(settings.agents, choice.agent)
    ? settings.agents[choice.agent]
    : harness && { harness };
  if (!profile) {
    const names = [...new Set([...builtIn, ...Object.keys(settings.agents)])];
    const guess = nearest(choice.agent, names);
    throw refused(`there is no agent "${choice.agent}"`, {
      hint: guess
        ? `Did you mean ${guess}?`
        : `Choose ${names.join(", ")}, or add [agents.${choice.agent}] to lazy.toml.`,
    });
  }
  const defaults = choice.agent === settings.agent.agent_id ? settings.agent : undefined;
  return {
    ...profile,
    model: choice.model ?? profile.model ?? defaults?.model,
    effort: choice.effort ?? profile.effort ?? defaults?.effort,
  };
}
