/** The longest window of any subscription is a month. */
const MAX_WAIT_MS = 32 * 24 * 3600 * 1000;

function chatGptReset(body: string, now: number): number {
  try {
    const { type, resets_at: at, resets_in_seconds: seconds } = JSON.parse(body).error;
    if (type !== "usage_limit_reached") return Number.NaN;
    // The relative figure is right even where this machine's clock is not.
    return typeof seconds === "number" ? now + seconds * 1000 : at * 1000;
  } catch {
    return Number.NaN;
  }
}

/** When the usage limit behind a 429 resets, in epoch milliseconds. Undefined for a passing rate limit. */
export function usageLimitReset(headers: Headers, body: string, now: number = Date.now()): number | undefined {
  const resetsAt =
    headers.get("anthropic-ratelimit-unified-status") === "rejected"
      ? Number(headers.get("anthropic-ratelimit-unified-reset")) * 1000
      : chatGptReset(body, now);
  return resetsAt > now && resetsAt < now + MAX_WAIT_MS ? resetsAt : undefined;
}
