import { cpus } from "node:os";
import { connectEngine } from "../../src/docker/engine.ts";

// The helpers read the engine's address as they load.
process.env.DOCKER_HOST = (await connectEngine(process.env)).host;
const { installPeer } = await import("./contenders.ts");
const { benchProject, exec } = await import("./setup.ts");

/** `bun run bench [part...]` prints Markdown tables of milliseconds: the median, then the least and the greatest. */
const PARTS = {
  small: async (peer) => (await import("./task.ts")).benchTask(peer, 100, 11),
  steps: async () => (await import("./commands.ts")).benchSteps(),
  large: async (peer) => (await import("./task.ts")).benchTask(peer, 20_000, 5),
  reads: async () => (await import("./commands.ts")).benchReads(),
  growth: async () => (await import("./growth.ts")).benchGrowth(),
  dashboard: async () => (await import("./dashboard.ts")).benchDashboard(),
  load: async (peer) => (await import("./load.ts")).benchLoad(peer),
  memory: async () => (await import("./load.ts")).benchMemory(),
};

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
if (!wanted.every((name) => name in PARTS)) throw new Error(`The parts are: ${Object.keys(PARTS).join(", ")}`);
{
  await using first = await benchProject(1);
  await first.task("image", "true");
}
using peer = await installPeer();
const engine = (await exec(["docker", "version", "-f", "{{.Server.Version}}"])).trim();
console.log(
  `${cpus().length} × ${cpus()[0].model}, Docker Engine ${engine}, ${(await exec(["git", "--version"])).trim()}`,
);
for (const name of wanted) await PARTS[name](peer);
