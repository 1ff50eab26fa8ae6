import { describe } from "bun:test";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import type { TestProject } from "../support/project.ts";

const CHROMIUM = Bun.which("chromium") ?? Bun.which("chromium-browser");

if (!CHROMIUM && process.env.CI) throw new Error("Browser tests must run in CI, and there is no chromium on PATH");
if (!CHROMIUM) console.warn("Skipping the dashboard's browser tests: there is no chromium on PATH.");

export const describeBrowser = describe.skipIf(!CHROMIUM);

export function launchBrowser() {
  // No name resolves, so that the browser reaches nothing but the tests' own servers.
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath: CHROMIUM as string, args });
}

export const linkTo = async (p: TestProject) => (await p.lazy("dashboard", "--print")).trim();

/** A new browser profile that has signed in. `faults` collects its script errors and breaches of its policy. */
export async function visit(browser: Browser, p: TestProject, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...options });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  const link = await linkTo(p);
  const { origin } = new URL(link);
  await page.goto(link);
  await page.locator("h1, .empty").first().waitFor();
  return {
    page,
    faults,
    link,
    origin,
    open: (path: string) => page.goto(`${origin}/#/${path}`),
    button: (name: string | RegExp) => page.getByRole("button", { name, exact: true }),
    see: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    [Symbol.asyncDispose]: () => context.close(),
  };
}
