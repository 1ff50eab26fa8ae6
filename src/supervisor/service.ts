import { once } from "node:events";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import type { Env } from "../common/env.ts";
import { failed } from "../common/errors.ts";
import { keepEnd } from "../common/text.ts";
import { SANDBOX_HOME } from "../config/project.ts";
import { type Service, splice } from "../link/peer.ts";
import { type AgentApi, LINK_VERSION, type SandboxSetup } from "../link/protocol.ts";
import { readAll, write } from "../link/wire.ts";
import { startEndpoint } from "./endpoint.ts";
import { Home } from "./home.ts";
import { containerProcesses, Processes } from "./processes.ts";
import { Repository } from "./repository.ts";
import { Sessions } from "./sessions.ts";
import { Spool } from "./spool.ts";
import { submoduleState } from "./submodules.ts";
import { Uplink } from "./uplink.ts";
import { CONTAINER_HOME, reclaim, sudo } from "./user.ts";

const KEPT_OUTPUT = 64 << 10;

/** Everything that the daemon can ask of a sandbox. */
export function createService(
  setup: SandboxSetup,
  inherited: Env,
): { service: Service<AgentApi>; processes: Processes } {
  const { worktree, adminDir, container } = setup;
  const home = new Home(join(worktree, SANDBOX_HOME), container && CONTAINER_HOME);
  const uplink = new Uplink();
  const endpoint = startEndpoint(uplink);
  const own = container
    ? { HOME: CONTAINER_HOME, USER: "user", LOGNAME: "user" }
    : { HOME: home.path, PATH: `${dirname(process.execPath)}:${inherited.PATH}` };
  const processes = new Processes(worktree, {
    ...inherited,
    ...own,
    LAZY_URL: endpoint.url,
    LAZY_TOKEN: endpoint.token,
  });
  const repository = new Repository(setup, inherited);
  const sessions = new Sessions(processes, home);
  let turn: Spool | undefined;
  let webProxy: Promise<Record<string, string>> | undefined;

  const reclaimFiles = async (): Promise<void> =>
    container && reclaim([worktree, dirname(dirname(adminDir))], container);

  async function endProcesses(): Promise<null> {
    processes.killAll();
    const pids = container ? containerProcesses().map(({ pid }) => String(pid)) : [];
    if (pids.length > 0) {
      const kill = ["sh", "-c", 'kill -9 "$@"', "-", ...pids];
      await Promise.all([Bun.spawn(kill, { stderr: "ignore" }).exited, sudo(kill)]);
    }
    await reclaimFiles();
    return null;
  }

  const calls: Service<AgentApi>["calls"] = {
    hello: () => ({ link: LINK_VERSION, ...endpoint, executable: process.execPath }),
    async prepare({ folders, files, env, webProxy: wanted }) {
      repository.clearStaleLocks();
      await home.prepare(folders, files);
      if (wanted) {
        webProxy ??= (await import("./web-proxy.ts")).startWebProxy(
          async (host, port) => (await uplink.ask((peer) => peer.open("dial", { host, port }))).stream,
        );
      }
      processes.extraEnv = { ...env, ...(wanted ? await webProxy : {}) };
      return null;
    },
    async start({ id, ...program }) {
      if (turn?.id === id) return null;
      if (turn?.isRunning) await processes.stop(turn.child);
      turn = new Spool(id, processes, program);
      return null;
    },
    read({ id, after, waitMs }, signal) {
      if (turn?.id !== id) throw failed("the task's sandbox was restarted during the turn", { code: "turn-lost" });
      return turn.read(after, waitMs, signal);
    },
    async stop({ id }) {
      if (turn?.id === id && turn.isRunning) await processes.stop(turn.child);
      return null;
    },
    async run({ timeoutMs, ...program }, signal) {
      let [output, dropped] = ["", false];
      const decoder = new TextDecoder();
      const { child, exit } = processes.start(program, (_, bytes) => {
        output += decoder.decode(bytes, { stream: true });
        if (output.length > 4 * KEPT_OUTPUT) [output, dropped] = [output.slice(-2 * KEPT_OUTPUT), true];
      });
      const timeout = AbortSignal.timeout(timeoutMs);
      const ending = AbortSignal.any([signal, timeout]);
      const stop = (): Promise<void> => processes.stop(child);
      ending.addEventListener("abort", stop);
      const result = await exit.finally(() => ending.removeEventListener("abort", stop));
      // Cut at a line's start, so that no secret is left in part and slips past the mask.
      const tail = dropped ? `[earlier output cut]${output.slice(output.indexOf("\n"))}` : output;
      return { ...result, output: keepEnd(tail, 5 * KEPT_OUTPUT), timedOut: timeout.aborted };
    },
    signalSession: ({ pidfile }) => sessions.signal(pidfile),
    listHome: ({ glob }) => home.list(glob),
    readHome: ({ path }) => home.read(path) ?? "",
    isBusy: () => (container ? containerProcesses().length > 0 : processes.anyRunning()),
    endProcesses,
    shutdown() {
      processes.killAll();
      return process.exit(0);
    },
    checkMounts() {
      repository.assertPointersReadOnly();
      return null;
    },
    async gitState(params) {
      if (params.reclaim) await reclaimFiles();
      return repository.state(params);
    },
    gitFollow: (params) => repository.follow(params).then(() => null),
    submoduleState: (params) => submoduleState(setup, (at) => repository.open(at), params),
    gitMerge: (params) => repository.merge(params).then(() => null),
  };

  const streams: Service<AgentApi>["streams"] = {
    reverse(_, { stream, accept }) {
      accept(null);
      uplink.attach(stream);
    },
    async pack(at, { stream, accept }) {
      const pack = await repository.pack(await readAll(stream, 1 << 20), at ?? undefined);
      accept(null);
      for await (const chunk of pack) await write(stream, chunk);
      stream.end();
    },
    session(_, { stream, accept }) {
      accept(null);
      return sessions.serve(stream);
    },
    async port({ port }, { stream, accept }) {
      // Development servers listen on either loopback address.
      for (const host of ["127.0.0.1", "::1"]) {
        const socket = connect({ host, port, allowHalfOpen: true });
        if (!(await once(socket, "connect").catch(() => false))) continue;
        accept(null);
        return splice(stream, socket);
      }
      throw failed(`nothing listens on port ${port} in the task's sandbox`, { code: "no-listener" });
    },
  };
  return { service: { calls, streams }, processes };
}
