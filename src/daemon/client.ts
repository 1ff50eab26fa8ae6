import { mkdirSync, openSync, statfsSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { CREDENTIAL_VARIABLES, type Env, pickEnv } from "../common/env.ts";
import { errorCode, errorData, failed, LazyError, refused } from "../common/errors.ts";
import { readText } from "../common/files.ts";
import { BUILD, VERSION } from "../common/version.ts";
import type { Project } from "../config/project.ts";
import { Wire } from "../link/wire.ts";
import type { InputOf, OperationName, OutputOf } from "../operations/table.ts";
import {
  type ClientMessage,
  type DaemonMessage,
  type DaemonStatus,
  daemonLog,
  daemonSocket,
  type Request,
} from "./messages.ts";

const START_TIMEOUT_MS = 30_000;
const START_POLL_MS = 2;
const LEAST_FREE_BYTES = 1 << 20;

export type ClientWire = Wire<DaemonMessage, ClientMessage>;

/** Takes what the daemon sends before its result. */
export type Listener = (message: DaemonMessage, wire: ClientWire) => void | Promise<void>;

type Body = Request extends infer Each ? (Each extends Request ? Omit<Each, "credentials"> : never) : never;

function tryConnect(path: string): Promise<Socket | undefined> {
  return new Promise((resolve) => {
    const socket: Socket = connect(path, () => resolve(socket)).once("error", () => resolve(undefined));
  });
}

/** Keys travel with each request instead: every program that the daemon starts would inherit them. */
function daemonEnv({ env, home }: Project): Env {
  const credentials = Object.fromEntries(CREDENTIAL_VARIABLES.map((name) => [name, undefined]));
  // On macOS, a company's certificate authority is in the keychain.
  return {
    NODE_USE_SYSTEM_CA: process.platform === "darwin" ? "1" : undefined,
    ...env,
    LAZY_HOME: home,
    // A git hook sets these for its own commit, and the daemon outlives that.
    GIT_AUTHOR_DATE: undefined,
    GIT_COMMITTER_DATE: undefined,
    ...credentials,
  };
}

/** A command's way to its project's daemon, which it starts if need be. */
export class DaemonClient {
  constructor(
    private readonly project: Project,
    private readonly notify: (line: string) => void = () => {},
  ) {}

  async call<Name extends OperationName>(
    name: Name,
    input: InputOf<Name>,
    listener?: Listener,
    signal?: AbortSignal,
  ): Promise<OutputOf<Name>> {
    return (await this.request({ type: "operation", build: BUILD, name, input }, listener, signal)) as OutputOf<Name>;
  }

  /** Replaces a daemon that is out of date, and asks again. Running turns do not notice. */
  async request(body: Body, listener?: Listener, signal?: AbortSignal): Promise<unknown> {
    try {
      return await this.send(await this.reach(), body, listener, signal);
    } catch (error) {
      if (errorCode(error) === "displaced") await this.stop();
      else {
        const why = await this.whyOutOfDate(errorCode(error));
        if (!why) throw error;
        this.notify(`Restarting the daemon, which ${why}.`);
        await this.restart();
      }
      return this.send(await this.reach(), body, listener, signal);
    }
  }

  /** Undefined if no daemon runs. It starts none. */
  status(): Promise<DaemonStatus | undefined> {
    return this.control({ type: "status" });
  }

  async start(): Promise<DaemonStatus> {
    return (await this.send(await this.reach(), { type: "status" })) as DaemonStatus;
  }

  /** Returns the daemon that was stopped, once it is gone. */
  async stop(): Promise<DaemonStatus | undefined> {
    const old = await this.control({ type: "stop" });
    while (old && (await this.status())?.pid === old.pid) await Bun.sleep(START_POLL_MS);
    return old;
  }

  async restart(): Promise<DaemonStatus> {
    const old = await this.control({ type: "restart", executable: process.execPath, env: daemonEnv(this.project) });
    while (old && (await this.status())?.pid === old.pid) await Bun.sleep(START_POLL_MS);
    return this.start();
  }

  private async whyOutOfDate(code: string | undefined): Promise<string | undefined> {
    const old = code === "other-build" || code === "no-engine" ? await this.status() : undefined;
    if (code === "no-engine") {
      const { engineChoice } = await import("../docker/discovery.ts");
      const isElsewhere = old && !old.sessions && old.engine !== engineChoice(this.project.env);
      return isElsewhere ? "was started with other Docker variables" : undefined;
    }
    if (old && Bun.semver.order(old.version, VERSION) > 0) {
      throw refused(`this is lazy ${VERSION}, and the project's daemon is ${old.version}`, {
        hint: "Use the newer lazy, or run `lazy daemon restart`.",
      });
    }
    if (old?.sessions) {
      throw refused("the daemon runs an older lazy, and somebody is in a task's shell or pairing", {
        hint: "End that session, or run `lazy daemon restart`.",
      });
    }
    return code === "other-build" ? "ran another build of lazy" : undefined;
  }

  private async control(body: Body): Promise<DaemonStatus | undefined> {
    const socket = await tryConnect(daemonSocket(this.project));
    try {
      return socket && ((await this.send(socket, body)) as DaemonStatus);
    } catch (error) {
      if (errorCode(error) === "daemon-lost") return undefined;
      throw error;
    }
  }

  private async send(socket: Socket, body: Body, listener?: Listener, signal?: AbortSignal): Promise<unknown> {
    const wire: ClientWire = new Wire(socket);
    const hangUp = (): void => void socket.destroy();
    signal?.addEventListener("abort", hangUp);
    try {
      await wire.send({ ...body, credentials: pickEnv(this.project.env, CREDENTIAL_VARIABLES) });
      for (let message = await wire.receive(); message; message = await wire.receive()) {
        if (message.type === "result") return message.value;
        if (message.type === "error") throw new LazyError(message.error);
        await listener?.(message, wire);
      }
      throw failed("the daemon stopped before it answered", {
        code: "daemon-lost",
        hint: "Nothing is lost. `lazy list` shows how far it got.",
      });
    } finally {
      signal?.removeEventListener("abort", hangUp);
      hangUp();
    }
  }

  private async reach(): Promise<Socket> {
    const path = daemonSocket(this.project);
    const deadline = performance.now() + START_TIMEOUT_MS;
    let keeper: Bun.Subprocess | undefined;
    for (;;) {
      const socket = await tryConnect(path);
      if (socket) return socket;
      if (keeper?.exitCode || performance.now() > deadline) {
        // The daemon could not even have written that to its log.
        const { bavail, bsize } = statfsSync(this.project.stateDir);
        if (bavail * bsize < LEAST_FREE_BYTES) throw new LazyError(errorData(new Error("No space left for the store")));
        const details = readText(daemonLog(this.project))?.trimEnd().split("\n").slice(-5);
        throw failed("the daemon did not start", { details, hint: "`lazy doctor` looks for the cause." });
      }
      // A keeper that exits 0 has met another, whose daemon may have been on its way out.
      if (!keeper || keeper.exitCode === 0) keeper = await this.spawnKeeper();
      await Bun.sleep(START_POLL_MS);
    }
  }

  private async spawnKeeper(): Promise<Bun.Subprocess> {
    const { project } = this;
    // A store from a newer lazy is better refused here than in a log.
    (await import("../store/store.ts")).readStore(project).db.close();
    mkdirSync(project.stateDir, { recursive: true, mode: 0o700 });
    const log = openSync(daemonLog(project), "a", 0o600);
    const keeper = Bun.spawn([process.execPath, "daemon", "keep"], {
      cwd: project.root,
      env: daemonEnv(project),
      detached: true,
      stdio: ["ignore", log, log],
    });
    keeper.unref();
    return keeper;
  }
}
