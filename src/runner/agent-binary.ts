import { constants, mkdirSync, statSync } from "node:fs";
import { chmod, copyFile, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { failed } from "../common/errors.ts";
import { BUILD } from "../common/version.ts";

export const OWN_PLATFORM: string = `${process.platform}-${process.arch}`;

/** Named by build and never changed, so that replacing lazy cannot disturb a running sandbox. */
export const agentBinaryPath = (home: string, platform: string): string =>
  join(home, "agents", `${BUILD}-${platform}`, "lazy-agent");

/** Linux keeps this path good after the file was replaced or deleted. */
const SELF = process.platform === "linux" ? "/proc/self/exe" : process.execPath;

const installing = new Map<string, Promise<string>>();

async function install(path: string, platform: string): Promise<string> {
  const carried = Bun.embeddedFiles.find((file) => (file as File).name.startsWith(`lazy-agent-${platform}`));
  if (platform !== OWN_PLATFORM && !carried) {
    throw failed(`this lazy carries no agent for ${platform}`, {
      hint: "Install the build of lazy for your Docker engine's architecture, then run `lazy upgrade`.",
    });
  }
  const size = carried?.size ?? statSync(SELF).size;
  if (statSync(path, { throwIfNoEntry: false })?.size === size) return path;
  const temporary = `${path}.${process.pid}`;
  mkdirSync(dirname(path), { recursive: true });
  await (carried ? Bun.write(temporary, carried) : copyFile(SELF, temporary, constants.COPYFILE_FICLONE));
  await chmod(temporary, 0o555);
  await rename(temporary, path);
  return path;
}

/** The lazy-agent for a platform such as `linux-x64`: this executable, or the one that it carries. */
export function ensureAgentBinary(home: string, platform: string): Promise<string> {
  const path = agentBinaryPath(home, platform);
  const job = installing.get(path) ?? install(path, platform).finally(() => installing.delete(path));
  installing.set(path, job);
  return job;
}
