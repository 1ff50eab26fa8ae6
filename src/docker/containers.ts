import { text } from "node:stream/consumers";
import { withDeadline } from "../common/async.ts";
import { errorData, failed } from "../common/errors.ts";
import type { ContainerBody } from "./container-body.ts";
import { type Engine, tolerate } from "./engine.ts";
import { type ProcessStreams, processStreams } from "./process-streams.ts";

export type { ContainerBody, Mount } from "./container-body.ts";
export type { ProcessStreams } from "./process-streams.ts";

type Labels = Record<string, string>;

export interface ContainerState {
  id: string;
  running: boolean;
  imageId: string;
  labels: Labels;
  exitCode: number;
  oomKilled: boolean;
}

export interface ContainerSummary {
  id: string;
  name: string;
  running: boolean;
  imageId: string;
  labels: Labels;
}

const UNSHARED_FOLDER = /mounts denied|is not shared from|bind source path does not exist/i;

/** An engine in a virtual machine sees only the folders that were shared with it. */
async function explainMounts<T>(engine: Engine, request: Promise<T>): Promise<T> {
  try {
    return await request;
  } catch (error) {
    const { message } = errorData(error);
    if (!UNSHARED_FOLDER.test(message)) throw error;
    throw failed("Docker cannot see a folder that the container needs", {
      code: "unshared-folder",
      details: message.split(/\r?\n/).filter(Boolean),
      hint: engine.desktop
        ? "Add it in Docker Desktop, under Settings > Resources > File sharing."
        : "Check that it exists. If the engine runs in a virtual machine, share it (`colima start --mount <folder>:w`).",
    });
  }
}

/** The ids under which a container's files are the user's own. A rootless engine maps the user to its root. */
export function containerIds({ rootless }: Engine): { uid: number; gid: number } {
  return rootless ? { uid: 0, gid: 0 } : { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
}

/** Returns the new container's id. A name that is taken throws `conflict`. */
export async function createContainer(
  engine: Engine,
  name: string,
  body: ContainerBody,
  platform?: string,
): Promise<string> {
  const request = engine.request<{ Id: string }>("POST", "/containers/create", { query: { name, platform }, body });
  return (await explainMounts(engine, request)).Id;
}

export async function startContainer(engine: Engine, id: string): Promise<void> {
  await explainMounts(engine, engine.request("POST", `/containers/${id}/start`));
}

/** Kills it at once, and returns when it has stopped. */
export async function stopContainer(engine: Engine, id: string): Promise<void> {
  await tolerate(engine.request("POST", `/containers/${id}/kill`), "not-found", "conflict");
}

/** Returns when it is gone, with its anonymous volumes, even if someone else began the removal. */
export async function removeContainer(engine: Engine, id: string): Promise<void> {
  try {
    await tolerate(engine.request("DELETE", `/containers/${id}`, { query: { force: true, v: true } }), "not-found");
  } catch (error) {
    if (!/already in progress/.test(errorData(error).message)) throw error;
    await tolerate(engine.request("POST", `/containers/${id}/wait`, { query: { condition: "removed" } }), "not-found");
  }
}

export async function inspectContainer(engine: Engine, id: string): Promise<ContainerState | undefined> {
  interface Inspected {
    Id: string;
    Image: string;
    Config: { Labels: Labels | null };
    State: { Running: boolean; ExitCode: number; OOMKilled: boolean };
  }
  const found = await tolerate(engine.request<Inspected>("GET", `/containers/${id}/json`), "not-found");
  return (
    found && {
      id: found.Id,
      running: found.State.Running,
      imageId: found.Image,
      labels: found.Config.Labels ?? {},
      exitCode: found.State.ExitCode,
      oomKilled: found.State.OOMKilled,
    }
  );
}

/** The containers that have all of `labels`, stopped ones too. An empty value matches any. */
export async function listContainers(engine: Engine, labels: Labels): Promise<ContainerSummary[]> {
  type Listed = { Id: string; Names: string[] | null; State: string; ImageID: string; Labels: Labels | null }[];
  const label = Object.entries(labels).map(([key, value]) => (value ? `${key}=${value}` : key));
  const listed = await engine.request<Listed>("GET", "/containers/json", { query: { all: true, filters: { label } } });
  return listed.map((container) => ({
    id: container.Id,
    name: container.Names?.[0]?.slice(1) ?? container.Id,
    running: container.State === "running",
    imageId: container.ImageID,
    labels: container.Labels ?? {},
  }));
}

/** The streams of the container's main process. Call it before the start; stdin needs `OpenStdin` in the body. */
export async function attachContainer(engine: Engine, id: string): Promise<ProcessStreams> {
  const query = { stream: true, stdin: true, stdout: true, stderr: true };
  return processStreams(await engine.hijack(`/containers/${id}/attach`, { query }));
}

/** Starts another process in a running container. */
export async function execContainer(engine: Engine, id: string, argv: string[], user: string): Promise<ProcessStreams> {
  const body = { Cmd: argv, User: user, AttachStdin: true, AttachStdout: true, AttachStderr: true };
  const exec = await engine.request<{ Id: string }>("POST", `/containers/${id}/exec`, { body });
  return processStreams(await engine.hijack(`/exec/${exec.Id}/start`, { body: { Detach: false, Tty: false } }));
}

const RUN_ONCE_LIMIT_MS = 120_000;

/** Runs a short command in a container of its own, which has no network and is removed afterwards. */
export async function runOnce(
  engine: Engine,
  body: ContainerBody,
  platform?: string,
): Promise<{ stdout: string; stderr: string }> {
  const HostConfig = { ...body.HostConfig, NetworkMode: "none", AutoRemove: true };
  const id = await createContainer(engine, `lazy-probe-${crypto.randomUUID()}`, { ...body, HostConfig }, platform);
  try {
    const { stream, stderr } = await attachContainer(engine, id);
    await startContainer(engine, id);
    const stdout = await withDeadline(text(stream), RUN_ONCE_LIMIT_MS, () => failed("a test container did not finish"));
    return { stdout, stderr: stderr() };
  } finally {
    await removeContainer(engine, id);
  }
}
