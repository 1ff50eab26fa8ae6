import type { Socket } from "node:net";
import { errorData, failed, LazyError, refused } from "../common/errors.ts";
import { BUILD } from "../common/version.ts";
import type { SessionInput } from "../link/protocol.ts";
import { Wire } from "../link/wire.ts";
import { type Caller, perform } from "../operations/operation.ts";
import { findOperation } from "../operations/table.ts";
import { callTool, toolsFor } from "../operations/tools.ts";
import type { Core } from "../tasks/core.ts";
import type { ClientMessage, DaemonMessage, Request } from "./messages.ts";

const MAX_REQUEST_BYTES = 64 << 20;

/** The requests that concern the daemon's process. What one returns is called once the client has its answer. */
export interface Control {
  /** Whether the repository was deleted or moved, so that a client at its path means another one. */
  isDisplaced(): boolean;
  remember(credentials: Record<string, string>): void;
  answer(request: Request): { value: unknown; afterwards?: () => void };
}

function callerOn(wire: Wire<ClientMessage, DaemonMessage>, signal: AbortSignal, role: Caller["role"]): Caller {
  const caller: Caller = { role, signal, progress: (line) => void wire.send({ type: "progress", line }) };
  if (role !== "person") return caller;
  return {
    ...caller,
    emit: (item) => wire.send({ type: "item", item }),
    async sign(commit) {
      await wire.send({ type: "sign", commit });
      const answer = await wire.receive();
      if (answer?.type !== "signed") throw failed("the commit was not signed");
      return answer.commit;
    },
    session: {
      send: (message) => wire.send(message),
      receive: () => wire.receive() as Promise<SessionInput | undefined>,
    },
  };
}

/** Answers the one request of a client's connection. */
export async function serveClient(core: Core, control: Control, socket: Socket): Promise<void> {
  const wire = new Wire<ClientMessage, DaemonMessage>(socket, MAX_REQUEST_BYTES);
  const gone = new AbortController();
  socket.on("close", () => gone.abort(failed("the command was cancelled")));
  const request = (await wire.receive()) as Request | undefined;
  try {
    if (!request) return;
    control.remember(request.credentials);
    if (request.type !== "operation" && request.type !== "tool") {
      const { value, afterwards } = control.answer(request);
      await wire.send({ type: "result", value });
      socket.end(afterwards);
      return;
    }
    if (control.isDisplaced()) throw refused("the daemon serves a repository that is gone", { code: "displaced" });
    if (request.build !== BUILD) throw refused("the daemon runs another build of lazy", { code: "other-build" });
    await wire.send({ type: "result", value: await dispatch(core, request, wire, gone.signal) });
  } catch (error) {
    if (!(error instanceof LazyError)) core.log(`${(error as Error).stack}`);
    await wire.send({ type: "error", error: errorData(error) });
  } finally {
    socket.end();
  }
}

function dispatch(
  core: Core,
  request: Request & { type: "operation" | "tool" },
  wire: Wire<ClientMessage, DaemonMessage>,
  signal: AbortSignal,
): unknown {
  const { name, input } = request;
  if (request.type === "tool")
    return name ? callTool(core, name, input, callerOn(wire, signal, "builder")) : toolsFor("builder");
  const operation = findOperation(request.name);
  if (!operation) throw refused(`there is no operation ${name}`);
  return perform(operation, core, input, callerOn(wire, signal, "person"));
}
