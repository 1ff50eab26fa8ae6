import type { Readable } from "node:stream";
import { failed } from "../common/errors.ts";

/** One line of what a pull or a build answers. */
export interface EngineMessage {
  id?: string;
  status?: string;
  aux?: unknown;
  error?: string;
  errorDetail?: { message?: string };
}

/** Hands on each message. The engine has long answered 200 when it fails, so an error arrives as a message too. */
export async function followMessages(
  response: Readable,
  handle: (message: EngineMessage) => void,
  signal?: AbortSignal,
): Promise<void> {
  let pending = "";
  try {
    for await (const chunk of response.setEncoding("utf8")) {
      const lines = `${pending}${chunk}`.split("\n");
      pending = lines.pop() ?? "";
      for (const line of lines.filter((text) => text.trim())) {
        const message: EngineMessage = JSON.parse(line);
        const error = message.errorDetail?.message ?? message.error;
        if (error) throw failed(error, { code: "docker" });
        handle(message);
      }
    }
  } finally {
    signal?.throwIfAborted();
  }
}
