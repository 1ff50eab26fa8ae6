import type { Git } from "./git.ts";

/** Git's effective settings. Keys are as git lists them: section and name in lower case. */
export type GitConfig = Map<string, string>;

export async function readGitConfig(git: Git): Promise<GitConfig> {
  const entries = await git.fields(["config", "--list", "-z"]);
  return new Map(
    entries.map((entry): [string, string] => {
      const end = entry.indexOf("\n");
      return end < 0 ? [entry, "true"] : [entry.slice(0, end), entry.slice(end + 1)];
    }),
  );
}

export function isEnabled(config: GitConfig, key: string): boolean {
  return /^(true|yes|on|[1-9]\d*)$/i.test(config.get(key) ?? "");
}
