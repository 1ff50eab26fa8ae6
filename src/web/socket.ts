import * as z from "zod";
import { errorData, failed, LazyError, refused } from "../common/errors.ts";
import { type Caller, perform } from "../operations/operation.ts";
import type { Core } from "../tasks/core.ts";
import type { PageMessage, Reply } from "./messages.ts";
import { findOffered } from "./offered.ts";

const MAX_MESSAGE_BYTES = 64 << 20;
const MAX_UNSENT_BYTES = 256 << 20;
const MAX_CALLS = 1000;

/** One open page. */
export interface Visit {
  calls: Map<number, AbortController>;
  /** Streams that wait for the page to read what was sent. */
  waiting: (() => void)[];
}

type Socket = Bun.ServerWebSocket<Visit>;

const pageMessage: z.ZodType<PageMessage> = z.discriminatedUnion("type", [
  z.object({ type: z.literal("call"), id: z.number(), name: z.string().max(100), input: z.unknown() }),
  z.object({ type: z.literal("cancel"), id: z.number() }),
]);

function parse(text: string): PageMessage | undefined {
  try {
    return pageMessage.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

async function answerCall(core: Core, socket: Socket, call: PageMessage & { type: "call" }): Promise<void> {
  const { calls, waiting } = socket.data;
  const send = async (reply: Reply): Promise<void> => {
    const isBackedUp = socket.send(JSON.stringify({ id: call.id, ...reply })) === -1;
    if (isBackedUp) await new Promise<void>((resume) => waiting.push(resume));
  };
  const aborter = new AbortController();
  const caller: Caller = {
    role: "person",
    signal: aborter.signal,
    progress: (line) => void send({ type: "progress", line }),
    emit: (item) => send({ type: "item", item }),
  };
  calls.set(call.id, aborter);
  try {
    const operation = findOffered(call.name);
    if (!operation) throw refused(`the dashboard has no operation ${call.name}`, { code: "forbidden" });
    if (calls.size > MAX_CALLS) throw refused(`a page may ask ${MAX_CALLS} things at once`, { hint: "Reload it." });
    await send({ type: "result", value: await perform(operation, core, call.input, caller) });
  } catch (error) {
    if (!(error instanceof LazyError)) core.log(`${(error as Error).stack}`);
    await send({ type: "error", error: errorData(error) });
  } finally {
    calls.delete(call.id);
  }
}

function resumeStreams({ data }: Socket): void {
  for (const resume of data.waiting.splice(0)) resume();
}

/** Serves the sockets of pages that have signed in. */
export function visits(core: Core): Bun.WebSocketHandler<Visit> {
  const cancelled = failed("the page cancelled this");
  return {
    maxPayloadLength: MAX_MESSAGE_BYTES,
    backpressureLimit: MAX_UNSENT_BYTES,
    // Otherwise messages past the limit are dropped, and the page would show a gap as if it were whole.
    closeOnBackpressureLimit: true,
    message(socket, text) {
      const message = parse(text.toString());
      if (!message) socket.close(1003, "This is not a message of the dashboard's.");
      else if (message.type === "call") void answerCall(core, socket, message);
      else socket.data.calls.get(message.id)?.abort(cancelled);
    },
    drain: resumeStreams,
    close(socket) {
      for (const aborter of socket.data.calls.values()) aborter.abort(cancelled);
      resumeStreams(socket);
    },
  };
}
