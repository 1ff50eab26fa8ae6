import { readText } from "../../common/files.ts";
import type { DaemonStatus } from "../../daemon/messages.ts";
import type { Cli } from "../cli.ts";
import { type Command, defineCommand } from "../command.ts";

function report(cli: Cli, status: DaemonStatus | undefined, absence: string = "The daemon is not running."): void {
  const value = { running: status !== undefined, pid: status?.pid ?? null, version: status?.version ?? null };
  cli.result(value, status ? `The daemon (lazy ${status.version}) is running as process ${status.pid}.` : absence);
}

const action = (
  name: string,
  description: string,
  run: (cli: Cli) => Promise<number | undefined> | Promise<void>,
): Command => defineCommand({ description, examples: [`lazy daemon ${name}`], args: {}, run });

export const daemon = defineCommand({
  description: "Look after the project's daemon. It starts by itself when a command needs it.",
  examples: ["lazy daemon status", "lazy daemon logs"],
  args: {},
  subcommands: {
    start: action("start", "Start it.", async (cli) => report(cli, await (await cli.daemon()).start())),
    stop: action("stop", "Stop it. Running turns wait for the next one.", async (cli) => {
      const stopped = await (await cli.daemon()).stop();
      report(cli, undefined, stopped && "Stopped the daemon.");
    }),
    restart: action("restart", "Restart it. Running turns go on.", async (cli) =>
      report(cli, await (await cli.daemon()).restart()),
    ),
    status: action("status", "Say whether it runs.", async (cli) => report(cli, await (await cli.daemon()).status())),
    logs: action("logs", "Print its log.", async (cli) => {
      const text = readText((await import("../../daemon/messages.ts")).daemonLog(cli.project))?.trimEnd() ?? "";
      cli.result(text ? text.split("\n") : [], text);
    }),
    keep: {
      ...action("keep", "Be the daemon's parent.", async (cli) =>
        (await import("../../daemon/keeper.ts")).keepDaemon(cli.project),
      ),
      hidden: true,
    },
    serve: {
      ...action("serve", "Be the daemon.", async (cli) => {
        const [{ serveDaemon }, credentials] = await Promise.all([import("../../daemon/serve.ts"), Bun.stdin.json()]);
        serveDaemon(cli.project, credentials, async (core) =>
          (await import("../../web/server.ts")).dashboardLink(core),
        );
        await new Promise(() => {});
      }),
      hidden: true,
    },
  },
});
