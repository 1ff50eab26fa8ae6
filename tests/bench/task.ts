import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { handTask, lazyTask, type Peer } from "./contenders.ts";
import { printTable, ratio, rounds, spread } from "./figures.ts";
import { benchProject } from "./setup.ts";

/** One task from command to merge, beside the peer and the same steps by hand. */
export async function benchTask(peer: Peer, files: number, count: number) {
  await using p = await benchProject(files);
  appendFileSync(join(p.root, ".git/info/exclude"), ".sandcastle/\n");
  const results = await rounds(count, {
    "lazy, daemon not started": async (round) => {
      await p.lazy("daemon", "stop");
      await Bun.sleep(100);
      return lazyTask(p, `cold${round}`);
    },
    lazy: (round) => lazyTask(p, `warm${round}`),
    sandcastle: (round) => peer.task(p, `peer${round}`),
    "by hand": (round) => handTask(p, `hand${round}`),
  });
  const fields = ["toAgent", "toMerged", "whole", "cleaned"];
  const column = (name: string, field: string) => results[name].map((times) => times[field]);
  const rows = ["lazy", "lazy, daemon not started", "sandcastle", "by hand"].map((name) => [
    name,
    ...fields.map((field) => spread(column(name, field))),
  ]);
  const ratios = ["sandcastle", "by hand"].map((name) => [
    `${name} ÷ lazy`,
    ...fields.map((field) => ratio(column(name, field), column("lazy", field))),
  ]);
  const header = ["", "Start to agent running", "Agent exit to merged", "Whole task", "With clean-up"];
  printTable(`One task, ${files.toLocaleString("en-US")} files (${count} rounds)`, header, [...rows, ...ratios]);
}
