import { fillStore } from "../support/large-store.ts";
import { launchBrowser, visit } from "../web/browser.ts";
import { printTable, ratio, rounds, spread, time } from "./figures.ts";
import { benchProject } from "./setup.ts";

const COUNT = 5;

/** From a page's load, in a browser that has signed in, to its first row. */
async function atSize(scale: number) {
  await using p = await benchProject(100);
  fillStore(p.project, { tasks: 1000 * scale, turns: 10_000 * scale, open: 20 * scale });
  await p.task("big", `for n in $(seq ${500 * scale}); do seq $n $((n + 9)) > $n.txt; done`);
  await using browser = await launchBrowser();
  await using v = await visit(browser, p);
  const load = (path: string, selector: string) => async () => {
    await v.page.goto("about:blank");
    return time(async () => {
      await v.page.goto(`${v.origin}/#/${path}`, { waitUntil: "commit" });
      await v.page.waitForFunction((wanted) => document.querySelector(wanted), selector);
    });
  };
  return await rounds(COUNT, {
    "The board, of 1,000 tasks": load("", ".task-row"),
    "A diff's first lines, of 500 files": load("task/big/changes", "[data-number]"),
  });
}

export async function benchDashboard() {
  const [usual, large] = [await atSize(1), await atSize(10)];
  const rows = Object.keys(usual).map((name) => [
    name,
    spread(usual[name]),
    spread(large[name]),
    ratio(large[name], usual[name]),
  ]);
  printTable(`The dashboard's first paint (${COUNT} rounds)`, ["What", "Usual size", "Ten times", "Growth"], rows);
}
