export type TraceEvent =
  | { type: "step"; step: string; name: string; started: boolean; cached: boolean; error: string }
  | { type: "output"; step: string; bytes: Buffer };

/** A protobuf message's fields by number: bytes for a string or a message, else the number. */
function decode(message: Buffer): [field: number, value: Buffer | number][] {
  let at = 0;
  const varint = (): number => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = message.readUInt8(at++);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  };
  const fields: [number, Buffer | number][] = [];
  while (at < message.length) {
    const key = varint();
    const wireType = key & 7;
    if (wireType === 0) {
      fields.push([key >> 3, varint()]);
      continue;
    }
    const length = wireType === 2 ? varint() : wireType === 1 ? 8 : 4;
    fields.push([key >> 3, message.subarray(at, at + length)]);
    at += length;
  }
  return fields;
}

/** Field numbers of `StatusResponse`, `Vertex` and `VertexLog` in BuildKit's control.proto. */
const STATUS = { vertexes: 1, logs: 3 };
const VERTEX = { digest: 1, name: 3, cached: 4, started: 5, error: 7 };
const LOG = { vertex: 1, msg: 4 };

/** Reads the `aux` of a `moby.buildkit.trace` message. */
export function readTrace(base64: string): TraceEvent[] {
  return decode(Buffer.from(base64, "base64")).flatMap(([kind, value]): TraceEvent[] => {
    if (typeof value === "number" || (kind !== STATUS.vertexes && kind !== STATUS.logs)) return [];
    const fields = new Map(decode(value));
    const text = (field: number): string => fields.get(field)?.toString() ?? "";
    if (kind === STATUS.logs) {
      const bytes = fields.get(LOG.msg);
      return typeof bytes === "object" ? [{ type: "output", step: text(LOG.vertex), bytes }] : [];
    }
    const [started, cached] = [fields.has(VERTEX.started), Boolean(fields.get(VERTEX.cached))];
    return [
      { type: "step", step: text(VERTEX.digest), name: text(VERTEX.name), started, cached, error: text(VERTEX.error) },
    ];
  });
}
