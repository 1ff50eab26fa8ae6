import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count } from "../../common/text.ts";
import type { StatsRow } from "../../operations/stats.ts";
import { capitalized, compact, costText, dollars, span } from "./format.ts";
import { useCall } from "./hooks.ts";
import { Choice } from "./parts/controls.tsx";
import { Empty, Problem } from "./parts/notices.tsx";
import { link } from "./route.ts";
import { waitingCount } from "./tasks.ts";

const ROWS_SHOWN = 25;

const BREAKDOWNS = ["task", "agent", "model"] as const;

interface ChartProps {
  title: string;
  tone: string;
  days: number;
  amounts: Map<string | null, number>;
  format(amount: number): string;
}

/** A bar for each of the last days, empty ones included. */
function Chart({ title, tone, days, amounts, format }: ChartProps): VNode {
  const bars = Array.from({ length: days }, (_, index) => {
    const date = new Date();
    date.setDate(date.getDate() - days + 1 + index);
    // Swedish dates are written as the daemon names its days: 2026-01-31.
    const amount = amounts.get(date.toLocaleDateString("sv")) ?? 0;
    return { label: date.toLocaleDateString("en-US", { month: "short", day: "numeric" }), amount };
  });
  const most = Math.max(...bars.map(({ amount }) => amount));
  return (
    <figure class={`card padded chart ${tone}`}>
      <figcaption class="bar">
        <b class="grow">{title}</b>
        <span class="soft">{most > 0 ? `Highest: ${format(most)}` : "None reported"}</span>
      </figcaption>
      <div class="bars">
        {bars.map(({ label, amount }) => (
          <div key={label} role="img" aria-label={`${label}: ${format(amount)}`} title={`${label}: ${format(amount)}`}>
            <div style={{ height: `${most && (100 * amount) / most}%` }} />
          </div>
        ))}
      </div>
      <div class="bar soft">
        <span class="grow">{bars[0]?.label}</span>
        Today
      </div>
    </figure>
  );
}

function Breakdown({ by, rows }: { by: string; rows: StatsRow[] }): VNode {
  const costliest = rows.toSorted((a, b) => b.knownCostUsd - a.knownCostUsd || b.durationMs - a.durationMs);
  return (
    <div class="card sideways">
      <table class="sheet figures">
        <thead>
          <tr>
            {[capitalized(by), "Turns", "Time", "Tokens", "Cost"].map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {costliest.slice(0, ROWS_SHOWN).map((row, index) => (
            <tr key={index}>
              <td>{by === "task" ? <a href={link("task", row.name ?? "")}>{row.name}</a> : (row.name ?? "Unknown")}</td>
              <td>{row.turns.toLocaleString("en-US")}</td>
              <td>{span(row.durationMs)}</td>
              <td>{row.unmeteredTurns === row.turns ? "Unknown" : compact(row.inputTokens + row.outputTokens)}</td>
              <td>{costText(row)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > ROWS_SHOWN && (
        <p class="remark">
          The {ROWS_SHOWN} costliest of {count(rows.length, by)}.
        </p>
      )}
    </div>
  );
}

export function Usage(): VNode {
  const [days, setDays] = useState(30);
  const [by, setBy] = useState<(typeof BREAKDOWNS)[number]>("task");
  const { value: stats, error } = useCall("stats", { days }, waitingCount.value);
  const perDay = (field: "knownCostUsd" | "durationMs"): ChartProps["amounts"] =>
    new Map(stats?.day.map((row) => [row.name, row[field]]));
  return (
    <main class="scroll">
      <div class="column page">
        <div class="bar">
          <h1 class="grow">Usage</h1>
          <Choice options={[7, 30, 90].map((each) => [each, `${each} days`])} value={days} onChange={setDays} />
        </div>
        <Problem error={error} />
        {stats?.total.turns === 0 && (
          <Empty title={`No turns in the last ${days} days`}>Cost and time appear once an agent has worked.</Empty>
        )}
        {stats && stats.total.turns > 0 && (
          <>
            <dl class="totals">
              {Object.entries({
                Cost: costText(stats.total),
                "Agent time": span(stats.total.durationMs),
                Turns: stats.total.turns.toLocaleString("en-US"),
                "Tokens reported": compact(stats.total.inputTokens + stats.total.outputTokens),
              }).map(([name, figure]) => (
                <div key={name} class="card padded">
                  <dt class="soft">{name}</dt>
                  <dd>{figure}</dd>
                </div>
              ))}
            </dl>
            <div class="charts">
              <Chart
                title="Known cost by day"
                tone="violet"
                days={days}
                amounts={perDay("knownCostUsd")}
                format={dollars}
              />
              <Chart title="Agent time by day" tone="blue" days={days} amounts={perDay("durationMs")} format={span} />
            </div>
            <Choice options={BREAKDOWNS.map((each) => [each, `By ${each}`])} value={by} onChange={setBy} />
            <Breakdown by={by} rows={stats[by]} />
          </>
        )}
      </div>
    </main>
  );
}
