import { constants, mkdirSync, rmSync, statSync } from "node:fs";
import { chmod, copyFile, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { failed } from "../common/errors.ts";
import { BUILD } from "../common/version.ts";
import { parseRunArgs, platformOf } from "../docker/run-args.ts";

export const OWN_PLATFORM: string = `${process.platform}-${process.arch}`;

/** Where a container has it. */
export const AGENT_PATH = "/usr/local/bin/lazy-agent";

export const agentsDir = (home: string): string => join(home, "agents");

/** Named by build and never changed, so that replacing lazy cannot disturb a running sandbox. */
export const agentBinaryPath = (home: string, platform: string): string =>
  join(agentsDir(home), `${BUILD}-${platform}`, "lazy-agent");

/** The platform of containers: the engine's, unless `run_args` name another. */
export function agentPlatform(engineArch: string, runArgs: string[]): string {
  return platformOf(parseRunArgs(runArgs))?.replace("/", "-").replace("amd64", "x64") ?? `linux-${engineArch}`;
}

/** Linux keeps this path good after the file was replaced or deleted. */
const SELF = process.platform === "linux" ? "/proc/self/exe" : process.execPath;

/** The lazy-agent for a platform such as `linux-x64`: this executable, or the one that it carries. */
export function agentSource(platform: string): Blob {
  if (platform === OWN_PLATFORM) return Bun.file(SELF);
  const carried = Bun.embeddedFiles.find((file) =>
    new Bun.Glob(`lazy-agent-${platform}*.bin`).match((file as File).name),
  );
  if (carried) return carried;
  throw failed(`this lazy carries no agent for ${platform}`, {
    hint: "Remove --platform from run_args, or install the build of lazy for your Docker engine's architecture.",
  });
}

/** Writes the agent, whatever is there. Running sandboxes keep the file that they have. */
export async function reinstallAgentBinary(home: string, platform: string): Promise<string> {
  const [path, source] = [agentBinaryPath(home, platform), agentSource(platform)];
  const temporary = `${path}.${process.pid}`;
  mkdirSync(dirname(path), { recursive: true });
  try {
    await (platform === OWN_PLATFORM
      ? copyFile(SELF, temporary, constants.COPYFILE_FICLONE)
      : Bun.write(temporary, source));
    await chmod(temporary, 0o555);
    await rename(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
  return path;
}

const installing = new Map<string, Promise<string>>();

/** Installs the agent unless it is there, and returns its path. */
export async function ensureAgentBinary(home: string, platform: string): Promise<string> {
  const path = agentBinaryPath(home, platform);
  const present = statSync(path, { throwIfNoEntry: false });
  if (present?.size === agentSource(platform).size && present.mode & 0o100) return path;
  const job = installing.get(path) ?? reinstallAgentBinary(home, platform).finally(() => installing.delete(path));
  installing.set(path, job);
  return job;
}
