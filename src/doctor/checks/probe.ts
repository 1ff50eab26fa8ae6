import { failed } from "../../common/errors.ts";
import { firstLine, printable } from "../../common/text.ts";
import {
  attachContainer,
  containerIds,
  createContainer,
  removeContainer,
  startContainer,
} from "../../docker/containers.ts";
import { applyRunArgs, parseRunArgs } from "../../docker/run-args.ts";
import { ensureImage } from "../../image/ensure.ts";
import type { Service } from "../../link/peer.ts";
import type { HostApi, SandboxSetup } from "../../link/protocol.ts";
import { toolsFor } from "../../operations/tools.ts";
import { AGENT_PATH, ensureAgentBinary } from "../../runner/agent-binary.ts";
import { bind } from "../../runner/private-git.ts";
import { Sandbox } from "../../runner/sandbox.ts";
import { type Check, ok } from "../check.ts";
import { neededPlatform } from "./agent-binary.ts";
import { imageRequest } from "./image.ts";

const PROGRAM_LIMIT_MS = 60_000;

const CLIENT = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "lazy doctor", version: "1" } };
const LIST_TOOLS = [
  { id: 1, method: "initialize", params: CLIENT },
  { method: "notifications/initialized" },
  { id: 2, method: "tools/list" },
]
  .map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
  .join("");

/** A daemon that only lists tools: the probe has no task and no model. */
const LISTING_ONLY = { calls: { listTools: () => toolsFor("agent") }, streams: {} } as unknown as Service<HostApi>;

async function tryPrograms(sandbox: Sandbox, agent: string | undefined): Promise<string[]> {
  const run = async (argv: string[], stdin?: string): Promise<string> => {
    const { code, output } = await sandbox.call("run", { argv, env: {}, stdin, timeoutMs: PROGRAM_LIMIT_MS });
    if (code === 0) return printable(output);
    throw failed(`\`${argv.join(" ")}\` fails in the container`, {
      details: printable(output).trimEnd().split("\n").slice(-5),
      hint: "Check your Dockerfile and run_args, then run `lazy upgrade` to build the image from scratch.",
    });
  };
  const versions = await Promise.all(["git", ...(agent ? [agent] : [])].map((program) => run([program, "--version"])));
  const answer = await run([AGENT_PATH, "mcp"], LIST_TOOLS);
  const tools = toolsFor("agent").map(({ name }) => name);
  if (tools.every((name) => answer.includes(`"${name}"`)))
    return [...versions.map(firstLine), `${tools.length} lazy_* tools`];
  throw failed("lazy-agent does not list the lazy_* tools", { hint: "Reinstall lazy, then run `lazy upgrade`." });
}

/** Starts a container as a task would have it, but with no project mounted and no network. */
export const probe: Check = {
  name: "probe",
  // It may have to build the image.
  limitMs: 30 * 60_000,
  async run(patient, signal) {
    if (!patient.connect) return ok("not needed: the host-process runner uses no container");
    const request = await imageRequest(patient);
    if (!request) throw failed("it needs an engine and valid settings", { hint: "Deal with the errors above first." });
    const { engine, project, settings, install } = request;
    const image = await ensureImage({ ...request, signal });
    const agent = await ensureAgentBinary(project.home, await neededPlatform(patient));
    const container = containerIds(engine);
    const setup: SandboxSetup = {
      worktree: "/tmp",
      adminDir: "/tmp/.git",
      branch: "probe",
      socket: "/tmp/link",
      container,
    };
    const body = {
      Image: image.id,
      Entrypoint: [AGENT_PATH, "serve", JSON.stringify(setup)],
      User: "0",
      Labels: { "lazy.project": project.id },
      OpenStdin: true,
      HostConfig: { Init: true, NetworkMode: "none", Mounts: [bind(agent, AGENT_PATH, true)] },
    };
    const { platform } = applyRunArgs(body, parseRunArgs(settings.docker.run_args), project);
    body.HostConfig.NetworkMode = "none";
    const id = await createContainer(engine, `lazy-probe-${crypto.randomUUID()}`, body, platform);
    try {
      const transport = await attachContainer(engine, id);
      await startContainer(engine, id);
      const found = await tryPrograms(await Sandbox.connect(transport, LISTING_ONLY), install?.binary);
      return ok(`${image.name} runs ${found.join(", ")}`);
    } finally {
      await removeContainer(engine, id);
    }
  },
};
