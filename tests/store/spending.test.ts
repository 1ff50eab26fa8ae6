import { expect, test } from "bun:test";
import { costText, tokensText } from "../../src/cli/present/spending.ts";
import { spendingOf } from "../../src/store/spending.ts";

const turn = (costUsd, kind = "turn") => ({
  ...{ task: "1", code: "t", agent: "a", model: null, createdAt: 0, endedAt: 1000, kind },
  usage: costUsd === undefined ? null : { inputTokens: 1000, outputTokens: 1, cachedTokens: 0, costUsd },
});

test.each([
  [[turn(0.1), turn(0.2)], "$0.30", "2,000"],
  [[turn(0.129), turn(null)], "unknown, over $0.12", "2,000"],
  [[turn(0.5), turn(undefined)], "unknown, over $0.50", "over 1,000"],
  [[turn(0.5, "pairing")], "unknown, over $0.50", "over 1,000"],
  [[turn(undefined)], "unknown", "unknown"],
])("a sum is unknown as soon as one part is (%#)", (turns, cost, tokens) => {
  const spent = spendingOf(turns);
  expect([costText(spent), tokensText(spent.inputTokens, spent)]).toEqual([cost, tokens]);
});
