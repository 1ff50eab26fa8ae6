import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { metered } from "../../src/proxy/meter.ts";

const events = (...all: object[]) => all.map((event) => `event: x\r\ndata: ${JSON.stringify(event)}\r\n\r\n`).join("");
const anthropic = { input_tokens: 10, cache_creation_input_tokens: 20, cache_read_input_tokens: 70, output_tokens: 1 };
const openai = { input_tokens: 100, input_tokens_details: { cached_tokens: 70 }, output_tokens: 5 };

const ANSWERS = [
  events(
    { message: { model: "m", usage: anthropic } },
    { delta: { text: 'é "usage": {"output_tokens": 999}' } },
    { usage: { ...anthropic, output_tokens: 5 } },
  ),
  events({ response: { model: "m", usage: null } }, { response: { model: "m", usage: openai } }),
  JSON.stringify({ model: "m", usage: { ...anthropic, output_tokens: 5 } }),
];

test("an answer is passed on unchanged and counted once, however it is cut into chunks", async () => {
  const property = fc.asyncProperty(
    fc.constantFrom(...ANSWERS),
    fc.integer({ min: 1, max: 300 }),
    async (text, size) => {
      const bytes = Buffer.from(text);
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      const total = { inputTokens: 1000, outputTokens: 0, cachedTokens: 0 };
      expect(Buffer.concat(await Array.fromAsync(metered(chunks, total)))).toEqual(bytes);
      expect(total).toEqual({ model: "m", inputTokens: 1100, outputTokens: 5, cachedTokens: 70 });
    },
  );
  await fc.assert(property, { seed: 1 });
});
