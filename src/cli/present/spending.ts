import type { Spending } from "../../store/spending.ts";
import { dollars } from "./text.ts";

/** A sum with an unknown part is unknown; what is known of it is only a floor. */
export function costText({ costUsd, knownCostUsd }: Spending): string {
  if (costUsd !== null) return dollars(costUsd);
  return knownCostUsd >= 0.01 ? `unknown, over $${(Math.floor(knownCostUsd * 100) / 100).toFixed(2)}` : "unknown";
}

export function tokensText(tokens: number, { unmeteredTurns }: Spending): string {
  if (unmeteredTurns === 0) return tokens.toLocaleString("en-US");
  return tokens === 0 ? "unknown" : `over ${tokens.toLocaleString("en-US")}`;
}
