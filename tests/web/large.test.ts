import { afterAll, beforeAll, expect, test } from "bun:test";
import { fillStore } from "../support/large-store.ts";
import { TestProject } from "../support/project.ts";
import { describeBrowser, launchBrowser, visit } from "./browser.ts";

const SLOW = 240_000;

describeBrowser("the dashboard with much to show", () => {
  let browser, p;
  beforeAll(async () => {
    p = new TestProject();
    fillStore(p.project, { tasks: 10_000, turns: 0, open: 200 });
    browser = await launchBrowser();
  }, SLOW);
  afterAll(() => Promise.all([browser?.close(), p?.[Symbol.asyncDispose]()]), SLOW);

  test(
    "of 10,000 tasks, only those in sight are drawn",
    async () => {
      await using v = await visit(browser, p);
      const board = v.page.locator(".board-rows");
      await v.page.waitForFunction(() => document.querySelector(".board-rows").scrollHeight > 500_000);
      await board.evaluate((list) => list.scrollTo(0, list.scrollHeight));
      await board.getByText("task-1", { exact: true }).waitFor();
      expect(await v.page.locator(".task-row").count()).toBeLessThan(60);
      await v.page.getByLabel("Filter tasks").fill("task-4321");
      await board.getByText("task-4321").click();
      await v.page.locator(".facts").getByText("task-4321").waitFor();
    },
    SLOW,
  );

  test(
    "of a large diff, only the files in sight are fetched, and a lockfile waits to be asked for",
    async () => {
      await p.task(
        "big",
        "mkdir src; for n in $(seq 1000 1499); do seq $n $((n + 9)) > src/$n.txt; done; seq -f '%099g' 100000 > a.lock",
      );
      await using v = await visit(browser, p, { viewport: { width: 1200, height: 700 } });
      const { page, button } = v;
      const fetched = [];
      page.on("websocket", (socket) =>
        socket.on(
          "framesent",
          ({ payload }) => JSON.parse(payload).name === "filePatch" && fetched.push(JSON.parse(payload).input.path),
        ),
      );
      await page.reload();
      await v.open("task/big/changes");
      await page.getByRole("region", { name: "src/1000.txt" }).getByText("1009").waitFor();
      await page.locator(".tree").evaluate((tree) => tree.scrollTo(0, tree.scrollHeight));
      await page.locator(".tree").getByText("1499.txt").click();
      await page.getByRole("region", { name: "src/1499.txt" }).getByText("1508").waitFor();
      expect(fetched.length).toBeLessThan(30);
      expect(fetched).not.toContain("a.lock");

      await page.getByLabel("Filter files").fill("lock");
      await button("Load it").click();
      await page.getByText("99,000 more lines").click();
      await page.locator('[data-number="2000"]').waitFor();
      expect(v.faults).toEqual([]);
    },
    SLOW,
  );
});
