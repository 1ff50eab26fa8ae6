import { forgetTree } from "../../src/guard/guards.ts";
import { scanTree } from "../../src/guard/nested.ts";
import { readStore } from "../../src/store/store.ts";
import { treeOf } from "../../src/tasks/tree.ts";
import { median, printTable, time } from "./figures.ts";
import { benchProject, cleanedUp } from "./setup.ts";

const COUNT = 3;

/** The usual size: 2,000 files, 1,000 refs, and a task of 10 commits, 100 changed files and 1 MB of output. */
async function atSize(scale: number) {
  await using p = await benchProject(2000 * scale);
  const head = p.git("rev-parse", "HEAD");
  const refs = Array.from(
    { length: 1000 * scale },
    (_, n) => `create refs/${n % 2 ? "tags" : "heads"}/r${n} ${head}\n`,
  );
  Bun.spawnSync(["git", "update-ref", "--stdin"], { cwd: p.root, stdin: Buffer.from(refs.join("")) });
  p.git("pack-refs", "--all");
  const samples: Record<string, number[]> = {};
  const take = async (name: string, work: () => unknown) => {
    samples[name] = [...(samples[name] ?? []), await time(work)];
  };
  for (let round = 0; round < COUNT; round++) {
    const code = `t${round}`;
    const commit = `for f in $(seq 10); do seq $c$f > ${code}-$c-$f.txt; done; git add ${code}-$c-*; git commit -qm $c`;
    await p.task(code, `for c in $(seq ${10 * scale}); do ${commit}; done`);
    await Bun.sleep(1100);
    await take("A turn that only prints", () =>
      p.lazy("unblock", code, "-m", `yes 'a line of output' | head -c ${scale}000000`, "--wait"),
    );
    await take("`diff`", () => p.lazy("diff", code));
    const tree = treeOf(p.project, readStore(p.project).tasks.resolve(code));
    forgetTree(tree.id);
    await take("The guards' first scan", () => scanTree(tree));
    await take("A later scan", () => scanTree(tree));
    p.commit({ [`main-${round}.txt`]: "moved\n" });
    await take("`sync`", () => p.lazy("sync", code));
    await take("`accept`", () => p.lazy("accept", code));
    await cleanedUp(p);
  }
  return samples;
}

export async function benchGrowth() {
  const [usual, large] = [await atSize(1), await atSize(10)];
  const rows = Object.keys(usual).map((name) => {
    const [a, b] = [median(usual[name]), median(large[name])];
    return [name, a.toFixed(1), b.toFixed(1), `${(b / a).toFixed(1)}×`];
  });
  printTable(`Ten times the job (medians of ${COUNT})`, ["What", "Usual size", "Ten times", "Growth"], rows);
}
