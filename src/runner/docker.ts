import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../common/errors.ts";
import { sha256 } from "../common/text.ts";
import { type Project, SANDBOX_HOME } from "../config/project.ts";
import type { Settings } from "../config/schema.ts";
import {
  attachContainer,
  type ContainerBody,
  containerIds,
  createContainer,
  execContainer,
  inspectContainer,
  type Mount,
  removeContainer,
  startContainer,
  stopContainer,
} from "../docker/containers.ts";
import { connectEngine, type Engine, tolerate } from "../docker/engine.ts";
import { openNetwork } from "../docker/network.ts";
import { applyRunArgs, parseRunArgs } from "../docker/run-args.ts";
import type { Git } from "../git/git.ts";
import { imageStatus } from "../image/chain.ts";
import { ensureImage } from "../image/ensure.ts";
import type { SandboxSetup } from "../link/protocol.ts";
import type { Task } from "../store/tasks.ts";
import { AGENT_PATH, agentPlatform, ensureAgentBinary } from "./agent-binary.ts";
import { placesOf } from "./places.ts";
import { bind, ensurePrivateGit, gitMounts } from "./private-git.ts";
import type { PlanRequest, Runner, SandboxPlan, Started, Transport } from "./runner.ts";

const LINK_SOCKET = "/dev/shm/lazy-agent.sock";

/** Threads count too. It is far above a browser and a parallel build, and far below what a fork bomb needs. */
const PROCESS_LIMIT = 4096;

/** One container for each task. */
export class DockerRunner implements Runner {
  private connection: Promise<Engine> | undefined;

  constructor(
    private readonly project: Project,
    private readonly git: Git,
  ) {}

  engine(): Promise<Engine> {
    this.connection ??= connectEngine(this.project.env).catch((error: unknown) => {
      this.connection = undefined;
      throw error;
    });
    return this.connection;
  }

  async check(request: Pick<PlanRequest, "settings" | "install">): Promise<string | undefined> {
    const chain = await imageStatus({ ...request, engine: await this.engine(), project: this.project, progress() {} });
    return chain.find(({ state }) => state !== "current")?.name;
  }

  async plan({ task, settings, install, progress, signal }: PlanRequest): Promise<SandboxPlan> {
    const { project } = this;
    const engine = await this.engine();
    const runArgs = parseRunArgs(settings.docker.run_args);
    const [image, agent, network, mounts] = await Promise.all([
      ensureImage({ engine, project, settings, install, progress, signal }),
      ensureAgentBinary(project.home, agentPlatform(engine.arch, settings.docker.run_args)),
      settings.docker.network === "open" ? openNetwork(engine) : "none",
      gitMounts(project, this.git, task),
    ]);
    const body = this.describe(engine, task, image.id, agent, mounts, network);
    const { platform } = applyRunArgs(body, runArgs, project);
    leaveOutNetworking(body, settings);
    const [container, { worktree }] = [this.nameOf(task), placesOf(project, task)];
    const start = async (current: Task, checkout: Promise<void>): Promise<Started> => {
      const addIndex = await ensurePrivateGit(project, this.git, current);
      if (task.kind === "builder") mkdirSync(join(worktree, SANDBOX_HOME), { recursive: true });
      const filled = checkout.then(addIndex);
      const boot = async (): Promise<Started> => {
        // A conflict is this task's own container, which was stopped.
        const created = await tolerate(createContainer(engine, container, body, platform), "conflict");
        // Its image or variables could run code that swaps a folder for a link while the host writes into it.
        if (settings.docker.dockerfile || runArgs.length > 0) await filled;
        const transport = await attachContainer(engine, container);
        await startContainer(engine, container).catch((error: unknown) => {
          transport.stream.destroy();
          throw error;
        });
        return { transport, isNew: created !== undefined };
      };
      const booting = boot();
      await Promise.allSettled([booting, filled]);
      await filled;
      return booting;
    };
    return { fingerprint: sha256(JSON.stringify(body)), container, start };
  }

  async reconnect(task: Task): Promise<Transport | undefined> {
    const engine = await this.engine();
    const container = this.nameOf(task);
    if (!(await inspectContainer(engine, container))?.running) return undefined;
    try {
      return await execContainer(engine, container, [AGENT_PATH, "bridge", LINK_SOCKET], "0");
    } catch (error) {
      if (errorCode(error) === "no-engine") throw error;
      return undefined;
    }
  }

  async stop(task: Task): Promise<void> {
    await stopContainer(await this.engine(), this.nameOf(task));
  }

  /** After the repository was moved, the stored name is that of the container from before. */
  async remove(task: Task): Promise<void> {
    await removeContainer(await this.engine(), task.container ?? this.nameOf(task));
  }

  private nameOf(task: Task): string {
    return `lazy-${task.code}-${placesOf(this.project, task).sandbox}`;
  }

  private describe(
    engine: Engine,
    task: Task,
    image: string,
    agent: string,
    mounts: Mount[],
    network?: string,
  ): ContainerBody {
    const places = placesOf(this.project, task);
    const { worktree, adminDir } = places;
    const setup: SandboxSetup = {
      worktree,
      adminDir,
      branch: task.branch,
      socket: LINK_SOCKET,
      container: containerIds(engine),
    };
    // The builder only reads the project. Its home lies beneath a folder that it cannot write, so it may be a mount.
    const home = join(worktree, SANDBOX_HOME);
    const readOnly = task.kind === "builder";
    return {
      Image: image,
      Entrypoint: [AGENT_PATH],
      Cmd: ["serve", JSON.stringify(setup)],
      User: "0",
      WorkingDir: "/",
      // Docker Desktop shows mounted files under another owner.
      Env: ["GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=*"],
      Labels: { "lazy.project": this.project.id, "lazy.task": task.id },
      // The first link is the main process's own stdin and stdout, which saves an exec.
      OpenStdin: true,
      StdinOnce: true,
      Healthcheck: { Test: ["NONE"] },
      HostConfig: {
        Init: true,
        PidsLimit: PROCESS_LIMIT,
        NetworkMode: network,
        // The link carries prompts and secrets, and must never reach a log.
        LogConfig: { Type: "none" },
        Mounts: [
          bind(worktree, worktree, readOnly),
          ...(readOnly ? [bind(home, home, false)] : []),
          bind(agent, AGENT_PATH, true),
          ...mounts,
        ],
      },
    };
  }
}

/** A container with no network starts much faster when the engine sets none up, which only host names need. */
function leaveOutNetworking(body: ContainerBody, settings: Settings): void {
  if (settings.docker.network === "open") return;
  body.HostConfig.NetworkMode = "none";
  if (!body.HostConfig.ExtraHosts) body.NetworkDisabled = true;
}
