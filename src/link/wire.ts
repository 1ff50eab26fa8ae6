import type { Duplex, Readable, Writable } from "node:stream";
import { failed, type LazyError } from "../common/errors.ts";

const NEWLINE = 10;

export const linkLost = (): LazyError =>
  failed("the link to the task's sandbox was lost", { code: "link-lost", hint: "The work in it is kept. Try again." });

/** Resolves once `stream` can take more, or has closed. */
export function write(stream: Writable, data: string | Uint8Array): Promise<void> | undefined {
  if (stream.destroyed || stream.writableEnded || stream.write(data)) return;
  return new Promise((resolve) => {
    const done = (): void => {
      stream.off("drain", done).off("close", done);
      resolve();
    };
    stream.on("drain", done).on("close", done);
  });
}

/**
 * A stream's chunks, up to its end; a break before that throws. Bun's own iterator reports a break on an HTTP/2 stream
 * that closed in good order before it was read.
 */
export async function* chunksOf(stream: Readable): AsyncGenerator<Buffer> {
  let wake = (): void => {};
  const listener = (): void => wake();
  stream.on("readable", listener).on("end", listener).on("close", listener);
  try {
    for (;;) {
      const chunk: Buffer | null = stream.read();
      if (chunk) yield chunk;
      else if (stream.readableEnded && !(stream as Readable & { rstCode?: number }).rstCode) return;
      else if (stream.destroyed || stream.readableEnded) throw linkLost();
      else
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
    }
  } finally {
    stream.off("readable", listener).off("end", listener).off("close", listener);
  }
}

/** Reads a stream to its end, leaving its other direction open. */
export async function readAll(stream: Readable, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunksOf(stream)) {
    size += chunk.length;
    if (size > limit) throw failed(`a message is larger than the limit of ${limit >> 20} MB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** JSON messages in both directions, one to a line. */
export class Wire<Incoming, Outgoing> {
  private readonly messages: AsyncGenerator<Incoming>;

  constructor(
    readonly stream: Duplex,
    limit: number = Number.POSITIVE_INFINITY,
  ) {
    // A broken stream shows as the end of `receive`.
    stream.on("error", () => {});
    this.messages = this.read(limit);
  }

  async send(message: Outgoing): Promise<void> {
    await write(this.stream, `${JSON.stringify(message)}\n`);
  }

  /** The next message, or undefined once the other side has gone. */
  async receive(): Promise<Incoming | undefined> {
    return (await this.messages.next().catch(() => undefined))?.value;
  }

  /** Lines are split on the byte 10 alone: JSON may hold U+2028, and a chunk may end inside a character. */
  private async *read(limit: number): AsyncGenerator<Incoming> {
    let parts: Buffer[] = [];
    let size = 0;
    for await (let chunk of chunksOf(this.stream)) {
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
        yield JSON.parse(Buffer.concat([...parts, chunk.subarray(0, end)]).toString());
        [parts, size, chunk] = [[], 0, chunk.subarray(end + 1)];
      }
      parts.push(chunk);
      size += chunk.length;
      if (size > limit) return;
    }
  }
}
