import { expect, test } from "bun:test";
import { Duplex, PassThrough, Readable } from "node:stream";
import * as fc from "fast-check";
import { Wire } from "../../src/link/wire.ts";

const wireOver = (chunks, limit?) =>
  new Wire(Duplex.from({ readable: Readable.from(chunks, { objectMode: false }), writable: new PassThrough() }), limit);

test("messages arrive whole, wherever the bytes are cut", async () => {
  const messages = fc.array(fc.record({ text: fc.string({ unit: "binary" }) }));
  await fc.assert(
    fc.asyncProperty(messages, fc.array(fc.nat(400)), async (sent, cuts) => {
      const bytes = Buffer.from(sent.map((message) => `${JSON.stringify(message)}\n`).join(""));
      const edges = [0, ...cuts.toSorted((a, b) => a - b)];
      const wire = wireOver(edges.map((from, index) => bytes.subarray(from, edges[index + 1])));
      for (const message of sent) expect(await wire.receive()).toEqual(message);
      expect(await wire.receive()).toBeUndefined();
    }),
    { seed: 2 },
  );
});

test("a line past the limit ends the conversation", async () => {
  expect(await wireOver([Buffer.from(`"${"x".repeat(100)}`)], 10).receive()).toBeUndefined();
});
