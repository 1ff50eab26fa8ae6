import { realpathSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { refused } from "../common/errors.ts";
import { type GitConfig, readGitConfig } from "../git/config.ts";
import { Git, type GitOptions } from "../git/git.ts";
import type { Submodule } from "../git/submodules.ts";
import { type Finding, refuseFindings } from "./finding.ts";
import { inspectPointers } from "./pointers.ts";
import { inspectSubmodules } from "./submodules.ts";
import type { TaskTree } from "./tree.ts";
import { inspectWorktreeConfig } from "./worktree-config.ts";

/** Settings that name a program, and what takes its place. The user's program may be a script that a task rewrote. */
const PROGRAM_SETTINGS: [key: RegExp, inert: string][] = [
  [/^filter\..+\.(clean|smudge|process)$/, ""],
  [/^filter\..+\.required$/, "false"],
  [/^diff\..+\.textconv$/, "cat"],
  [/^diff\.(external|.+\.command)$/, "false"],
  [/^merge\..+\.driver$/, "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B"],
  // Hooks that are defined in the config ignore core.hooksPath.
  [/^hook\..+\.event$/, ""],
  [/^(commit|tag)\.gpgsign$|^merge\.verifysignatures$/, "false"],
];

/** Settings under which git runs none of the programs that `config` names. */
export function inertSettings(config: GitConfig): Record<string, string> {
  const settings: Record<string, string> = {
    "diff.ignoreSubmodules": "dirty",
    "diff.submodule": "short",
    "status.submoduleSummary": "false",
  };
  for (const key of config.keys()) {
    const inert = PROGRAM_SETTINGS.find(([keys]) => keys.test(key))?.[1];
    if (inert !== undefined) settings[key] = inert;
  }
  return settings;
}

const PLAIN_DIFF = ["--ignore-submodules=dirty", "--no-ext-diff", "--no-textconv"];

/** The task's `.gitmodules` outranks diff.ignoreSubmodules, and only a flag outranks that. */
const FORCED_FLAGS: Record<string, string[]> = {
  status: ["--ignore-submodules=dirty"],
  diff: PLAIN_DIFF,
  "diff-files": PLAIN_DIFF,
  "diff-index": PLAIN_DIFF,
};

/** Git for a work tree whose content an agent wrote. */
export class WorktreeGit extends Git {
  override spawn([command = "", ...args]: string[], options?: GitOptions): Bun.Subprocess<"pipe", "pipe", "pipe"> {
    return super.spawn([command, ...(FORCED_FLAGS[command] ?? []), ...args], options);
  }
}

/** The guards that come before every git command. None of them runs git. */
export function inspectGitFiles(tree: TaskTree): Finding[] {
  return [...inspectPointers(tree), ...inspectWorktreeConfig(tree.project), ...inspectSubmodules(tree)];
}

/** The only way to run git in a task's worktree on the host, or in the checkout of one of its submodules. */
export async function openWorktree(tree: TaskTree, submodule?: Pick<Submodule, "path" | "place">): Promise<Git> {
  const { env } = tree.project;
  const cwd = join(tree.path, submodule?.path ?? "");
  const place = {
    cwd,
    gitDir: join(tree.adminDir, submodule?.place ?? ""),
    // A relative entry, such as `node_modules/.bin`, would find the task's programs.
    env: { ...env, PATH: env.PATH?.split(":").filter(isAbsolute).join(":") },
    guard(): void {
      refuseFindings(tree.code, inspectGitFiles(tree));
      if (submodule && realpathSync(cwd) !== cwd)
        throw refused(`${cwd} in ${tree.code} has become a link`, { code: "guard" });
    },
  };
  return new WorktreeGit({ ...place, settings: inertSettings(await readGitConfig(new Git(place))) });
}
