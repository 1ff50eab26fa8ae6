import { amount, type Fields, fields, parseFields, string } from "../agents/json.ts";

/** What passed through the proxy during a turn. */
export interface Tokens {
  /** The first model that answered. */
  model?: string;
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
}

/** Anthropic counts cached input apart from the rest; OpenAI counts it in. */
function tokensIn(usage: Fields): Omit<Tokens, "model"> {
  const read = amount(usage.cache_read_input_tokens);
  return {
    inputTokens: amount(usage.input_tokens) + amount(usage.cache_creation_input_tokens) + read,
    outputTokens: amount(usage.output_tokens),
    cachedTokens: read + amount(fields(usage.input_tokens_details).cached_tokens),
  };
}

/**
 * Passes a model's answer on, and adds the tokens that it reports to `total`. Some agents tell theirs only when the
 * turn is over, which is too late for a budget.
 */
export async function* metered(
  body: AsyncIterable<Uint8Array> | Uint8Array[],
  total: Tokens,
): AsyncGenerator<Uint8Array> {
  const counted = { inputTokens: 0, outputTokens: 0, cachedTokens: 0 };
  const count = (line: string): void => {
    if (!line.includes('"usage"')) return;
    const event = parseFields(line.replace(/^data:/, ""));
    const answer = fields(event.message ?? event.response ?? event);
    total.model ||= string(answer.model).slice(0, 200);
    // Each report repeats the answer's totals so far.
    for (const [name, tokens] of Object.entries(tokensIn(fields(answer.usage))) as [keyof typeof counted, number][]) {
      total[name] += Math.max(0, tokens - counted[name]);
      counted[name] = Math.max(tokens, counted[name]);
    }
  };
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of body) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    lines.forEach(count);
    yield chunk;
  }
  count(rest);
}
