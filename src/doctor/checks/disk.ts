import { existsSync, statfsSync } from "node:fs";
import { type Check, error, ok, warning } from "../check.ts";

const LOW_BYTES = 2e9;
const FULL_BYTES = 1e8;

/** Worktrees full of node_modules can take long to count, and the free space matters more. */
const COUNT_LIMIT_MS = 3000;

function size(bytes: number): string {
  return bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.ceil(bytes / 1e6)} MB`;
}

async function usedBytes(folders: string[]): Promise<number | undefined> {
  if (folders.length === 0) return 0;
  const du = Bun.spawn(["/usr/bin/env", "du", "-sk", ...folders], {
    env: {},
    stderr: "ignore",
    timeout: COUNT_LIMIT_MS,
  });
  const lines = (await new Response(du.stdout).text()).match(/^\d+/gm) ?? [];
  return lines.length < folders.length
    ? undefined
    : lines.reduce((sum, kilobytes) => sum + Number(kilobytes) * 1024, 0);
}

function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

export const disk: Check = {
  name: "disk",
  async run({ project }) {
    const free = Math.min(...[project.root, project.home].filter((folder) => existsSync(folder)).map(freeBytes));
    const used = await usedBytes([project.stateDir, project.worktreesDir].filter((folder) => existsSync(folder)));
    const detail = `${size(free)} free${used ? `; this project's tasks use ${size(used)}` : ""}`;
    if (free >= LOW_BYTES) return ok(detail);
    const fix = "Accept or close the tasks that you are done with, and run `lazy doctor --fix` to remove old images.";
    return (free < FULL_BYTES ? error : warning)(detail, fix);
  },
};
