/** Samples in milliseconds. */
export type Samples = number[];

export function median(samples: Samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const round = (ms: number) => (ms < 10 ? ms.toFixed(1) : Math.round(ms).toLocaleString("en-US"));

/** The median, with the least and the greatest. */
export const spread = (samples: Samples) =>
  `${round(median(samples))} (${round(Math.min(...samples))}–${round(Math.max(...samples))})`;

export const ratio = (a: Samples, b: Samples) => `${(median(a) / median(b)).toFixed(2)}×`;

export async function time(work: () => unknown) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Runs each contender in turn, round after round, so that a change in the machine's load meets them all. The first round is not counted. */
export async function rounds<T>(count: number, contenders: Record<string, (round: number) => Promise<T>>) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, [] as T[]]));
  for (let round = 0; round <= count; round++) {
    for (const [name, run] of Object.entries(contenders)) {
      const result = await run(round);
      if (round > 0) results[name].push(result);
    }
  }
  return results;
}

export function printTable(title: string, header: string[], rows: string[][]) {
  const lines = [header, header.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |`);
  console.log(`\n### ${title}\n\n${lines.join("\n")}`);
}
