import type { Env } from "../../common/env.ts";
import { defineCommand } from "../command.ts";

/** Returns whether there was a program to hand the link to. */
function openBrowser(url: string, env: Env): boolean {
  const hasDesktop = Boolean(env.DISPLAY || env.WAYLAND_DISPLAY);
  // With no desktop, xdg-open would spend the link on a text browser.
  const usual = process.platform === "darwin" ? "open" : hasDesktop ? "xdg-open" : "wslview";
  const program = Bun.which(env.BROWSER || usual, { PATH: env.PATH });
  if (program) Bun.spawn([program, url], { env, stdio: ["ignore", "ignore", "ignore"], detached: true }).unref();
  return program !== null;
}

export const dashboard = defineCommand({
  description: "Open the project's tasks in your browser, to follow, review and accept them.",
  examples: ["lazy dashboard", "lazy dashboard --print"],
  args: { print: { type: "boolean", description: "Only print the link, which signs in once" } },
  async run(cli, args) {
    const { url } = await cli.call("dashboard", {});
    const isOpening = !args.print && !cli.json && openBrowser(url, cli.env);
    const next = isOpening ? "Opening your browser." : "Open this link in a browser on this machine.";
    cli.result({ url }, url, `${next} The link signs in once, within 10 minutes.`);
  },
});
