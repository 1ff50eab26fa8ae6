import type { Socket } from "node:net";
import { Duplex } from "node:stream";

const HEADER_BYTES = 8;
const STDOUT = 1;
const STDERR_KEPT_BYTES = 8192;

export interface ProcessStreams {
  /** Writes go to stdin and reads come from stdout. It closes with the connection, and the connection with it. */
  stream: Duplex;
  /** The end of what the process wrote to stderr. */
  stderr(): string;
}

/** Splits Docker's frames, each a header with channel and length and then a payload, however the bytes are cut. */
export function frameReader(deliver: (channel: number, payload: Buffer) => void): (chunk: Buffer) => void {
  const header = Buffer.alloc(HEADER_BYTES);
  let filled = 0;
  let remaining = 0;
  return (chunk: Buffer): void => {
    for (let at = 0; at < chunk.length; ) {
      if (remaining > 0) {
        const payload = chunk.subarray(at, at + remaining);
        at += payload.length;
        remaining -= payload.length;
        deliver(header.readUInt8(0), payload);
        continue;
      }
      const copied = chunk.copy(header, filled, at);
      at += copied;
      filled = (filled + copied) % HEADER_BYTES;
      if (filled === 0) remaining = header.readUInt32BE(4);
    }
  };
}

/** Wraps a hijacked connection without a TTY. The modem's own demultiplexer has no backpressure. */
export function processStreams(socket: Socket): ProcessStreams {
  let stderr = Buffer.alloc(0);
  const stream = new Duplex({
    read: (): void => void socket.resume(),
    // A write fails only when the process is gone, and the reader is about to see that.
    write: (chunk: Buffer, _encoding: string, done: () => void): void => void socket.write(chunk, () => done()),
    final: (done: () => void): void => {
      socket.end();
      done();
    },
    destroy: (error: Error | null, done: (error: Error | null) => void): void => {
      socket.destroy();
      done(error);
    },
  });
  const deliver = (channel: number, payload: Buffer): void => {
    if (channel !== STDOUT) stderr = Buffer.concat([stderr, payload]).subarray(-STDERR_KEPT_BYTES);
    else if (!stream.push(payload)) socket.pause();
  };
  const finish = (): void => {
    stream.push(null);
    if (stream.readableLength === 0) stream.read();
  };
  socket.on("data", frameReader(deliver)).on("end", finish).on("close", finish);
  socket.on("error", () => socket.destroy());
  stream.on("end", () => stream.destroy());
  return { stream, stderr: (): string => stderr.toString() };
}
