import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { Duplex } from "node:stream";
import { pickEnv } from "../common/env.ts";
import type { Project } from "../config/project.ts";
import { readGitConfig } from "../git/config.ts";
import type { Git } from "../git/git.ts";
import { identityEnv, userIdentity } from "../git/identity.ts";
import { Peer } from "../link/peer.ts";
import type { AgentApi, SandboxSetup } from "../link/protocol.ts";
import type { Task } from "../store/tasks.ts";
import { ensureAgentBinary, OWN_PLATFORM } from "./agent-binary.ts";
import { placesOf, socketPath } from "./places.ts";
import type { PlanRequest, Runner, SandboxPlan, Started, Transport } from "./runner.ts";

/** All that a task gets of the user's environment. `lazy env` adds to it. */
const INHERITED = ["PATH", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "GIT_CONFIG_NOSYSTEM"];

/** lazy-agent as a plain process of the user's, with no container around it. */
export class HostProcessRunner implements Runner {
  constructor(
    private readonly project: Project,
    private readonly git: Git,
  ) {}

  async check(): Promise<undefined> {}

  async plan({ task, settings, progress }: PlanRequest): Promise<SandboxPlan> {
    const { network } = settings.docker;
    if (network !== "open")
      progress(`The host-process runner has no container, so network = "${network}" does not confine it.`);
    const { project } = this;
    const agent = await ensureAgentBinary(project.home, OWN_PLATFORM);
    const { worktree, adminDir, sandbox } = placesOf(project, task);
    const setup: SandboxSetup = { worktree, adminDir, branch: task.branch, socket: socketPath(sandbox) };
    const start = async (_: Task, checkout: Promise<void>): Promise<Started> => {
      const [config] = await Promise.all([readGitConfig(this.git), checkout]);
      // The sandbox has a home of its own, so the user's git identity must come another way.
      const env = { ...pickEnv(project.env, INHERITED), ...identityEnv(userIdentity(config, project.env)) };
      const child = spawn(agent, ["serve", JSON.stringify(setup)], { cwd: "/", env, detached: true });
      let stderr = "";
      child.on("error", (error) => child.stderr.push(error.message)).unref();
      child.stderr.on("data", (chunk) => {
        stderr = `${stderr}${chunk}`.slice(-4096);
      });
      const stream = Duplex.from({ readable: child.stdout, writable: child.stdin } as never);
      return { transport: { stream, stderr: () => stderr }, isNew: false };
    };
    return { fingerprint: `${agent} ${adminDir}`, container: null, start };
  }

  async reconnect(task: Task): Promise<Transport | undefined> {
    const stream = connect(socketPath(placesOf(this.project, task).sandbox));
    return (await once(stream, "connect").catch(() => false)) ? { stream, stderr: () => "" } : undefined;
  }

  stop(task: Task): Promise<void> {
    return this.remove(task);
  }

  /** It is asked to go, since a process id that was stored could be anybody's by now. */
  async remove(task: Task): Promise<void> {
    const transport = await this.reconnect(task);
    if (!transport) return;
    const peer = new Peer<AgentApi>(transport.stream);
    await peer.call("shutdown", null, AbortSignal.timeout(5000)).catch(() => {});
    peer.close();
  }
}
