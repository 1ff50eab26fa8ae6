import * as z from "zod";
import { errorCode, errorData, errorText, refused } from "../common/errors.ts";
import { firstLine } from "../common/text.ts";
import { inspectSettings, loadSettings } from "../config/settings.ts";
import { MAX_MESSAGE_BYTES, type Service, splice } from "../link/peer.ts";
import type { HostApi, ToolReply } from "../link/protocol.ts";
import { readAll, write } from "../link/wire.ts";
import type { Role } from "../operations/operation.ts";
import { callTool, toolOperation, toolsFor } from "../operations/tools.ts";
import { metered } from "../proxy/meter.ts";
import { forwardModel, type ModelRequest, modelError } from "../proxy/model.ts";
import type { Route } from "../secrets/keyring.ts";
import type { Task } from "../store/tasks.ts";
import type { Core } from "../tasks/core.ts";
import { resolveAgent } from "../tasks/equip.ts";
import { KEY_RETRY_MS, keyWaitReason, WAITS_FOR_KEY } from "../tasks/patience.ts";

/** A task may cause this many writes to the store at a stroke, and then this many each second. */
const BURST = 200;
const PER_SECOND = 50;

/** Half of the link's streams, so that downloads cannot crowd out the model and the tools. */
const MAX_CONNECTIONS = 512;

const toolCall = z.object({ id: z.string().max(100), name: z.string().max(100), input: z.unknown() });
const modelHead = z.object({ method: z.string(), path: z.string(), headers: z.record(z.string(), z.string()) });
const address = z.object({ host: z.string().max(255), port: z.number().int().min(1).max(65535) });

const UNKNOWN_OUTCOME =
  "lazy restarted during this call, which may or may not have taken effect. Look at the state before you repeat it.";

export const roleOf = (kind: Task["kind"]): Role => (kind === "builder" ? "builder" : "agent");

/** A turn can outlive the process that held its exported key. Its requests then wait for a command to bring one. */
async function routeOf(core: Core, id: string, signal: AbortSignal): Promise<Route | undefined> {
  const { tasks } = core.store;
  for (;;) {
    const held = JSON.stringify(core.keyring.exported());
    try {
      return core.routes.get(id) ?? (await resolveAgent(core, tasks.get(id))).route;
    } catch (error) {
      if (errorCode(error) !== "no-credential" || !core.turns.has(id)) throw error;
      const progress = firstLine(keyWaitReason(error));
      if (tasks.get(id).progress !== progress) tasks.update(id, { progress });
    }
    const nextTry = AbortSignal.any([signal, AbortSignal.timeout(KEY_RETRY_MS)]);
    await core.bell
      .until(() => JSON.stringify(core.keyring.exported()) !== held, nextTry)
      .catch(() => signal.throwIfAborted());
  }
}

async function askModel(core: Core, id: string, request: ModelRequest): Promise<Response> {
  const { tasks } = core.store;
  const { kind } = tasks.get(id);
  if (kind === "check") return modelError(403, "a check has no model");
  try {
    const route = await routeOf(core, id, request.signal);
    if (!route) return modelError(403, "this task's agent has no model");
    core.routes.set(id, route);
    if (tasks.get(id).progress?.startsWith(WAITS_FOR_KEY)) tasks.update(id, { progress: null });
    const onUsageLimit = (resetsAt: number): void => {
      const turn = core.turns.get(id);
      if (turn) turn.limitResetsAt = resetsAt;
    };
    return await forwardModel(route, request, { onUsageLimit });
  } catch (error) {
    return modelError(401, errorText(error));
  }
}

/** Returns a function that says whether one more request is within the rate. */
function rateLimit(): () => boolean {
  let [allowance, countedAt] = [BURST, performance.now()];
  return () => {
    allowance = Math.min(BURST, allowance + ((performance.now() - countedAt) / 1000) * PER_SECOND);
    countedAt = performance.now();
    if (allowance < 1) return false;
    allowance--;
    return true;
  };
}

/** What one task's sandbox may ask of the daemon. All of it comes from inside the sandbox, and is checked. */
export function hostService(core: Core, id: string): Service<HostApi> {
  const { store } = core;
  const { kind } = store.tasks.get(id);
  const role = roleOf(kind);
  const [mayCallTool, mayNoteRefusal] = [rateLimit(), rateLimit()];
  let connections = 0;

  async function answerTool(call: z.output<typeof toolCall>, signal: AbortSignal): Promise<ToolReply> {
    if (kind === "check") return { text: "A check has no tools.", isError: true };
    if (!mayCallTool()) return { text: `More than ${PER_SECOND} tool calls a second. Slow down.`, isError: true };
    const answer = (): Promise<ToolReply> =>
      callTool(core, call.name, call.input, { role, task: id, signal, progress() {} });
    if (toolOperation(call.name)?.readOnly !== false) return answer();
    const earlier = store.requests.beginCall(id, call.id);
    if (earlier !== undefined) return earlier ? JSON.parse(earlier) : { text: UNKNOWN_OUTCOME, isError: true };
    const reply = await answer();
    store.requests.endCall(id, call.id, JSON.stringify(reply));
    return reply;
  }

  return {
    calls: {
      listTools: () => toolsFor(role),
      callTool: (call, signal) => answerTool(toolCall.parse(call), signal),
    },
    streams: {
      async model(head, { stream, signal, accept }) {
        const request = { ...modelHead.parse(head), body: await readAll(stream, MAX_MESSAGE_BYTES), signal };
        const response = await askModel(core, id, request);
        accept({ status: response.status, headers: response.headers.toJSON() });
        const [body, total] = [response.body ?? [], core.turns.get(id)?.metered];
        for await (const chunk of total ? metered(body, total) : body) await write(stream, chunk);
        stream.end();
      },
      async dial(params, { stream, signal, accept }) {
        const { host, port } = address.parse(params);
        const { network, allow_hosts: allowHosts } = loadSettings(core.project).docker;
        if (network !== "allowlist") throw refused("this task has no allowlist", { code: "host-refused" });
        if (connections >= MAX_CONNECTIONS) throw refused(`a task may have ${MAX_CONNECTIONS} connections open`);
        connections++;
        stream.once("close", () => connections--);
        const policy = { allowHosts, userHosts: inspectSettings(core.project).user.docker.allow_hosts };
        const { dialAllowed } = await import("../proxy/allowlist.ts");
        const socket = await dialAllowed(policy, host, port).catch((error: unknown) => {
          const { message, hint = "" } = errorData(error);
          if (errorCode(error) === "host-refused" && mayNoteRefusal())
            store.requests.noteRefusedHost(id, `${host}:${port}`, `${message}. ${hint}`);
          throw error;
        });
        if (signal.aborted) return void socket.destroy();
        splice(stream, socket);
        accept(null);
      },
    },
  };
}
