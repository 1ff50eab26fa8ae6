import { errorCode, errorData, type LazyError, refused } from "../common/errors.ts";
import { firstLine, printable } from "../common/text.ts";
import { runOnce } from "../docker/containers.ts";
import type { Engine } from "../docker/engine.ts";

/** Prints a word for each thing that works. `$1` is the agent's command. */
const SCRIPT = `
echo shell
if [ ! -e /etc/alpine-release ]; then
  [ -e /lib64/ld-linux-x86-64.so.2 ] && echo glibc-x64
  [ -e /lib/ld-linux-aarch64.so.1 ] && echo glibc-arm64
fi
git --version > /dev/null && echo git
command -v sudo > /dev/null && echo sudo
command -v "$1" > /dev/null && echo agent
`;

export interface Probe {
  image: string;
  /** What messages call it. */
  title: string;
  platform?: string;
  agent?: string;
}

/** Looks inside an image. Throws, with the fix, if it could not run lazy-agent or git. */
export async function probeImage(engine: Engine, probe: Probe): Promise<{ sudo: boolean; agent: boolean }> {
  const body = { Image: probe.image, User: "0", Entrypoint: ["/bin/sh", "-c", SCRIPT, "sh", probe.agent ?? "sh"] };
  const { stdout, stderr } = await runOnce(engine, { ...body, HostConfig: {} }, probe.platform).catch((error) => {
    if (errorCode(error) !== "docker") throw error;
    return { stdout: "", stderr: errorData(error).message };
  });
  const works = new Set(stdout.split("\n"));
  const unfit = (problem: string, hint: string): LazyError =>
    refused(`${probe.title} ${problem}`, {
      code: "unfit-image",
      details: [firstLine(printable(stderr))].filter(Boolean),
      hint,
    });
  const otherBase = "Start from `lazy-runner`, or from an image based on Debian, Ubuntu or Fedora, such as `node:22`.";
  const arch = probe.platform?.replace("linux/", "").replace("amd64", "x64") ?? engine.arch;
  const hasGlibc = works.has(`glibc-${arch}`);
  if (/exec format error/.test(stderr) || (!hasGlibc && stdout.includes("glibc"))) {
    throw unfit("is for another processor", `Use an image for ${arch}.`);
  }
  if (!works.has("shell")) throw unfit("cannot run /bin/sh", otherBase);
  if (!hasGlibc) throw unfit("cannot run lazy-agent, which needs glibc (Alpine has musl)", otherBase);
  if (!works.has("git")) {
    throw unfit("cannot run git", "Install it in the Dockerfile: `RUN apt-get update && apt-get install -y git`.");
  }
  return { sudo: works.has("sudo"), agent: works.has("agent") };
}
