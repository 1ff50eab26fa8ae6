import type { Readable } from "node:stream";
import type { Env } from "../common/env.ts";
import { errorCode, errorData, failed, type LazyError } from "../common/errors.ts";
import { printable } from "../common/text.ts";
import { BuildLog } from "./build-log.ts";
import { readTrace } from "./build-trace.ts";
import { readCliConfig } from "./cli-config.ts";
import type { Engine } from "./engine.ts";
import { type EngineMessage, followMessages } from "./messages.ts";

export interface Build {
  /** What messages call it. */
  title: string;
  /** What to do if a step fails. */
  hint: string;
  tag: string;
  context: Readable;
  /** Its path in the context. */
  dockerfile: string;
  labels: Record<string, string>;
  network?: string;
  platform?: string;
  useCache: boolean;
  env: Env;
  progress(line: string): void;
  verbose: boolean;
  signal?: AbortSignal;
}

const NO_NETWORK =
  /Temporary failure (resolving|in name)|Could not resolve|EAI_AGAIN|network (is unreachable|\S+ not found)/i;

/** The proxies of Docker's `config.json`, which the docker CLI hands to every build. */
function proxyArguments(engine: Engine, env: Env): Record<string, string> {
  const { proxies } = readCliConfig(env);
  const settings = Object.entries(proxies?.[engine.host] ?? proxies?.default ?? {});
  return Object.fromEntries(
    settings.flatMap(([key, value]) => {
      const name = key.replace(/Proxy$/, "_proxy");
      return [name, name.toUpperCase()].map((spelling) => [spelling, value]);
    }),
  );
}

function buildFailure(build: Build, log: BuildLog, error: unknown): LazyError {
  const step = log.failure();
  const reason = printable(errorData(error).message).replace(/^executor failed running \[.*\]: /s, "");
  const details = [...(step?.output ?? []), reason];
  const offline = build.network !== "host" && details.some((line) => NO_NETWORK.test(line));
  return failed(`${build.title} failed to build${step ? ` at ${step.name}` : ""}`, {
    code: "build",
    details,
    hint: offline
      ? 'The build had no network. If this machine has one, set `build_network = "host"` under [docker] in ~/.lazy/config.toml.'
      : build.hint,
  });
}

/** Builds with BuildKit, which has no session here and so cannot pull: every base image must be present. */
export async function buildImage(engine: Engine, build: Build): Promise<void> {
  const { context, signal } = build;
  const log = new BuildLog(build.progress, build.verbose);
  const query = {
    version: 2,
    t: build.tag,
    dockerfile: build.dockerfile,
    labels: build.labels,
    buildargs: proxyArguments(engine, build.env),
    networkmode: build.network,
    platform: build.platform,
    nocache: !build.useCache,
  };
  const handle = ({ id, aux }: EngineMessage): void => {
    if (id === "moby.buildkit.trace") for (const event of readTrace(String(aux))) log.add(event);
  };
  let unreadable: unknown;
  context.once("error", (error) => {
    unreadable = error;
  });
  try {
    await followMessages(await engine.stream("POST", "/build", { query, archive: context, signal }), handle, signal);
  } catch (error) {
    if (unreadable) throw unreadable;
    throw signal?.aborted || errorCode(error) === "no-engine" ? error : buildFailure(build, log, error);
  } finally {
    context.destroy();
  }
}
