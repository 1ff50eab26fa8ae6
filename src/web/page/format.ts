import type { Spending } from "../../store/spending.ts";

const SPANS: [unit: string, seconds: number][] = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/** Such as "3m", or with two `parts`, "3m 20s". */
export function span(ms: number, parts: 1 | 2 = 2): string {
  if (parts === 2 && ms > 0 && ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  let left = Math.max(0, Math.round(ms / 1000));
  const amounts = SPANS.map(([unit, seconds]) => {
    const amount = Math.floor(left / seconds);
    left -= amount * seconds;
    return amount > 0 ? `${amount}${unit}` : "";
  });
  const first = amounts.findIndex(Boolean);
  return first < 0
    ? "0s"
    : amounts
        .slice(first, first + parts)
        .join(" ")
        .trim();
}

export const dollars = (usd: number): string =>
  usd > 0 && usd < 0.005 ? "<$0.01" : usd.toLocaleString("en-US", { style: "currency", currency: "USD" });

export const compact = (amount: number): string => amount.toLocaleString("en-US", { notation: "compact" });

export const shortId = (commit: string): string => commit.slice(0, 8);

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A program's output without its colour codes. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they start with the escape character
export const uncolored = (text: string): string => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");

/** A cost that is not known is never shown as zero. */
export function costText({ costUsd, knownCostUsd }: Spending): string {
  if (costUsd !== null) return dollars(costUsd);
  return knownCostUsd > 0 ? `${dollars(knownCostUsd)} or more` : "Unknown";
}
