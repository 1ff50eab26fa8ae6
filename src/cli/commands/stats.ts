import { usage } from "../../common/errors.ts";
import { GROUPINGS, type Grouping, stats as readStats, type Stats } from "../../operations/stats.ts";
import type { Spending } from "../../store/spending.ts";
import type { Cli } from "../cli.ts";
import { defineCommand } from "../command.ts";
import { costText, tokensText } from "../present/spending.ts";
import { type Column, cell, renderTable } from "../present/table.ts";
import { duration } from "../present/text.ts";

/** Without --by, each grouping shows this many of its latest rows. */
const OVERVIEW_ROWS = 10;

const FIGURES: Column[] = [
  { title: "TURNS", align: "right", drop: 3 },
  { title: "TIME", align: "right", drop: 2 },
  { title: "TOKENS IN", align: "right" },
  { title: "CACHED", align: "right", drop: 1 },
  { title: "TOKENS OUT", align: "right" },
  { title: "COST", align: "right" },
];

function figures(spent: Spending): string[] {
  const tokens = [spent.inputTokens, spent.cachedTokens, spent.outputTokens].map((each) => tokensText(each, spent));
  return [String(spent.turns), duration(spent.durationMs), ...tokens, costText(spent)];
}

/** One table, so that the groupings' columns line up. */
function statsText({ paint, width }: Cli, all: Stats, by: Grouping | undefined): string {
  const rows = (by ? [by] : GROUPINGS).flatMap((grouping) => {
    const shown = by ? all[grouping] : all[grouping].slice(-OVERVIEW_ROWS);
    const hidden = all[grouping].length - shown.length;
    return [
      [grouping.toUpperCase(), ...FIGURES.map(({ title }) => title)].map(paint.dim),
      ...shown.map((row) => [cell(row.name ?? "unknown"), ...figures(row)]),
      { cells: [], below: hidden > 0 ? [paint.dim(`${hidden} earlier: \`lazy stats --by ${grouping}\``), ""] : [] },
    ];
  });
  const total = ["Total", ...figures(all.total)].map(paint.bold);
  return renderTable([{ title: "", min: 12 }, ...FIGURES], [...rows, total], { width });
}

export const stats = defineCommand({
  description: "Show turns, time, tokens and cost by task, agent, model and day.",
  examples: ["lazy stats", "lazy stats --by model --days 7"],
  args: {
    by: { type: "enum", options: [...GROUPINGS], description: "Only this grouping, with all of its rows" },
    days: { type: "string", valueHint: "N", description: "Only this many days, counting today" },
  },
  async run(cli, args) {
    if (args.days !== undefined && !/^[1-9]\d{0,3}$/.test(args.days)) throw usage("--days takes a number of days");
    const by = args.by as Grouping | undefined;
    const all = await cli.query(readStats, { days: args.days ? Number(args.days) : undefined });
    const isEmpty = all.total.turns === 0;
    cli.result(
      by ? { total: all.total, [by]: all[by] } : all,
      () => (isEmpty ? "" : statsText(cli, all, by)),
      isEmpty ? "No turn has ended yet." : undefined,
    );
  },
});
