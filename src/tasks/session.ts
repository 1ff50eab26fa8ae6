import { failed } from "../common/errors.ts";
import type { Exit, SessionInput, SessionOutput, SessionStart } from "../link/protocol.ts";
import { Wire } from "../link/wire.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import type { Core } from "./core.ts";

/** A person's terminal, or pipes, at the other end of a connection. */
export interface SessionClient {
  send(message: SessionOutput | { type: "started" | "ended" }): Promise<void>;
  /** Undefined once the client has gone. */
  receive(): Promise<SessionInput | undefined>;
}

/** Runs a program in a task's sandbox for a person, until it exits or either side goes. If they go, it is hung up on. */
export async function runSession(
  core: Core,
  id: string,
  sandbox: Sandbox,
  start: SessionStart,
  client: SessionClient,
): Promise<Exit> {
  sandbox.sessions++;
  core.store.tasks.update(id, { unrecorded: 1 });
  try {
    const { stream } = await sandbox.link.open("session", null);
    const wire = new Wire<SessionOutput, SessionStart | SessionInput>(stream, 16 << 20);
    await Promise.all([wire.send(start), client.send({ type: "started" })]);
    let hasLeft = false;
    const relayInput = async (): Promise<void> => {
      for (let input = await client.receive(); input && !stream.destroyed; input = await client.receive())
        await wire.send(input);
      hasLeft = true;
      // Only this direction is closed, so that the exit still arrives: the program is gone before the task moves on.
      stream.end();
    };
    void relayInput();
    for (let message = await wire.receive(); message; message = await wire.receive()) {
      if (message.type === "exit") {
        stream.destroy();
        return {
          code: typeof message.code === "number" ? message.code : null,
          signal: message.signal && String(message.signal),
        };
      }
      // The sandbox must not be able to pass for the daemon, so only output is handed on.
      await client.send({ type: message.type === "stderr" ? "stderr" : "stdout", data: String(message.data) });
    }
    if (hasLeft) return { code: null, signal: "SIGHUP" };
    throw failed("the task's sandbox stopped during the session", { code: "link-lost" });
  } finally {
    sandbox.sessions--;
    sandbox.usedAt = Date.now();
    void client.send({ type: "ended" });
  }
}
