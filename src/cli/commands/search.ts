import { DEFAULT_HITS, search as searchHistory } from "../../operations/search.ts";
import type { Hit } from "../../store/search.ts";
import { numberFlag } from "../arguments.ts";
import type { Cli } from "../cli.ts";
import { defineCommand } from "../command.ts";
import type { Paint } from "../output.ts";
import { cell, clip } from "../present/table.ts";
import { STATUS_COLORS } from "../present/task.ts";
import { ago, wrap } from "../present/text.ts";

function highlighted({ snippet, highlights }: Hit, { bold, yellow }: Paint): string {
  const parts = highlights.map(
    ([start, end], index) =>
      snippet.slice(highlights[index - 1]?.[1] ?? 0, start) + bold(yellow(snippet.slice(start, end))),
  );
  return parts.join("") + snippet.slice(highlights.at(-1)?.[1] ?? 0);
}

function placeOf({ kind, turn, commit, conversation }: Hit): string {
  if (conversation !== null) return `conversation:${conversation}`;
  return commit ? `commit ${commit.slice(0, 8)}` : turn ? `turn ${turn}` : kind;
}

/** Each task once, where its best match ranks, with its matches beneath it. */
function results({ paint, width }: Cli, hits: Hit[]): string {
  const groups = [...Map.groupBy(hits, ({ taskId }) => taskId).values()].map((group) => {
    const { task, status, goal } = group[0] as Hit;
    const isTask = task !== null && status !== null && !task.startsWith("_");
    const title = isTask
      ? `${paint.bold(task)}  ${paint[STATUS_COLORS[status]](status)}  ${cell(goal ?? "")}`
      : paint.bold(task ? "The builder" : "No task");
    const lines = group.flatMap((hit) => [
      `  ${paint.cyan(placeOf(hit))}${paint.dim(`, ${ago(hit.at)}`)}`,
      wrap(highlighted(hit, paint), width, "    "),
    ]);
    return [clip(title, width), ...lines].join("\n");
  });
  return groups.join("\n\n");
}

function nextStep(hits: Hit[], limit: number): string {
  const [best] = hits;
  if (!best) return "Nothing matches. Try fewer words, `a OR b`, or the start of a word: `migrat*`.";
  const name = best.conversation === null ? best.task : placeOf(best);
  const more = hits.length === limit ? `These are the first ${limit}; --limit shows more. ` : "";
  return `${more}Read on with \`lazy show ${name}\`.`;
}

export const search = defineCommand({
  description:
    "Search goals, prompts, replies, comments, commit messages and conversations. " +
    'A query has words, "phrases", prefix*, OR and NOT, and the filters task:, status:, agent:, in:, after: and before:.',
  examples: [
    "lazy search flaky timeout",
    `lazy search '"rate limit"' OR throttl* NOT redis`,
    "lazy search --force-with-lease in:commit after:7d",
  ],
  args: {
    query: { type: "positional", multiple: true, description: "What to look for. An unknown flag is part of it" },
    limit: { type: "string", valueHint: "n", description: `The most results. Default: ${DEFAULT_HITS}` },
  },
  flagsAreText: true,
  async run(cli, args) {
    const limit = numberFlag("limit", args.limit) ?? DEFAULT_HITS;
    const hits = await cli.query(searchHistory, { query: await cli.text(args.query.join(" ")), limit });
    cli.result(hits, () => results(cli, hits), nextStep(hits, limit));
  },
});
