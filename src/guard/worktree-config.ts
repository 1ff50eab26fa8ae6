import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../common/files.ts";
import { shellWord } from "../common/text.ts";
import type { Project } from "../config/project.ts";
import { parseConfigFile } from "../git/config-file.ts";
import type { Finding } from "./finding.ts";

/** `git sparse-checkout` turns the extension on, so the way out first moves the main checkout's own settings over. */
function wayOut(project: Project): string {
  const own = unlessMissing(() => parseConfigFile(readFileSync(join(project.gitDir, "config.worktree")))) ?? [];
  const commands = [
    ...own.map(([key, value]) => `git config ${shellWord(key)} ${shellWord(value)}`),
    "git config --unset-all extensions.worktreeConfig",
  ];
  return `Turn it off${own.length > 0 ? ", keeping your checkout's settings" : ""}: run \`${commands.join(" && ")}\` in ${project.root}.`;
}

/** With `extensions.worktreeConfig`, git reads a config file that the task can write. */
export function inspectWorktreeConfig(project: Project): Finding[] {
  const path = join(project.gitDir, "config");
  const content = unlessMissing(() => readFileSync(path));
  if (!content || !/worktreeconfig/i.test(content.toString("latin1"))) return [];
  // Git takes extensions from this one file, without its includes.
  const entries = parseConfigFile(content);
  const value = entries ? (new Map(entries).get("extensions.worktreeconfig") ?? "") : "true";
  if (/^(false|no|off|0|)$/i.test(value)) return [];
  const detail = `${path} turns on extensions.worktreeConfig, so git would read a config file that a task can write`;
  return [{ guard: "worktree-config", path, detail, fix: wayOut(project), repairable: false }];
}
