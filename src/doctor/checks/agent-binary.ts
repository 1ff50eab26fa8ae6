import { statSync } from "node:fs";
import { BUILD, VERSION } from "../../common/version.ts";
import {
  agentBinaryPath,
  agentPlatform,
  agentSource,
  OWN_PLATFORM,
  reinstallAgentBinary,
} from "../../runner/agent-binary.ts";
import { type Check, error, ok, type Patient } from "../check.ts";

/** The first bytes of an ELF file, and its `e_machine` values. */
const ELF = "7f454c46";
const MACHINES: Record<number, string> = { 62: "linux-x64", 183: "linux-arm64" };

export async function neededPlatform({ engine, settings, connect }: Patient): Promise<string> {
  if (!connect) return OWN_PLATFORM;
  return agentPlatform((await engine())?.arch ?? process.arch, settings?.docker.run_args ?? []);
}

/** lazy's own code is at the end of the file, after Bun's. Reading all of it would take longer than the other checks. */
const COMPARED_BYTES = 16 << 20;

const ends = (file: Blob): Promise<Uint8Array[]> =>
  Promise.all([file.slice(0, 4096).bytes(), file.slice(Math.max(0, file.size - COMPARED_BYTES), file.size).bytes()]);

/** It is compared and never run: it may be for another system, or not lazy's at all. */
async function fault(path: string, source: Blob, platform: string): Promise<string | undefined> {
  const [actual, expected] = await Promise.all([ends(Bun.file(path)), ends(source)]);
  const { size, mode } = statSync(path);
  if (size === source.size && Bun.deepEquals(actual, expected)) return mode & 0o100 ? undefined : "is not executable";
  const bytes = Buffer.from(actual[0] ?? []);
  if (bytes.length < 20 || (platform.startsWith("linux") && bytes.toString("hex", 0, 4) !== ELF)) {
    return "is not a compiled lazy agent";
  }
  const machine = MACHINES[bytes.readUInt16LE(18)];
  return machine && machine !== platform ? `is for ${machine}, not ${platform}` : `is not the agent of lazy ${VERSION}`;
}

export const agentBinary: Check = {
  name: "agent-binary",
  async run(patient) {
    if (BUILD === "source") {
      return error(
        "lazy runs from source, so it has no compiled agent to mount",
        "Run `bun run build`, and use dist/lazy.",
      );
    }
    const { home } = patient.project;
    const platform = await neededPlatform(patient);
    const [path, source] = [agentBinaryPath(home, platform), agentSource(platform)];
    const title = `lazy-agent ${VERSION} for ${platform}`;
    if (!(await Bun.file(path).exists())) return ok(`${title}, installed at the first launch`);
    const problem = await fault(path, source, platform);
    if (!problem) return ok(title);
    return error(`${path} ${problem}`, "Run `lazy doctor --fix` or `lazy upgrade` to install it anew.", async () => {
      return [`Installed ${await reinstallAgentBinary(home, platform)} anew`];
    });
  },
};
