import { printable } from "../../common/text.ts";
import { inspectSettings } from "../../config/settings.ts";
import { setTrusted } from "../../config/trust.ts";
import type { Cli } from "../cli.ts";
import { defineCommand } from "../command.ts";
import { STDERR, writeFully } from "../output.ts";

/** Shows the settings that wait for the user's agreement, and stores it if it is given. */
export async function askForTrust(cli: Cli, yes: boolean): Promise<boolean> {
  const { sensitive, untrusted } = inspectSettings(cli.project);
  if (untrusted.length === 0) return true;
  const lines = ["These settings in lazy.toml reach outside the container:", ...untrusted.map((line) => `  ${line}`)];
  writeFully(STDERR, `${printable(lines.join("\n"))}\n`);
  if (!yes && !(await cli.confirm("Trust them?"))) return false;
  setTrusted(cli.project, sensitive);
  return true;
}

export const trust = defineCommand({
  description:
    "Agree to the settings in lazy.toml that reach outside the container. You are asked again when they change.",
  examples: ["lazy trust", "lazy trust --yes"],
  args: {
    yes: { type: "boolean", alias: "y", description: "Agree without being asked" },
    revoke: { type: "boolean", description: "Take back what you have agreed to" },
  },
  async run(cli, { yes, revoke }) {
    if (revoke) {
      setTrusted(cli.project, []);
      cli.result({ trusted: [] }, "Nothing in lazy.toml is trusted now.");
      return 0;
    }
    if (!(await askForTrust(cli, yes))) return 1;
    const { sensitive } = inspectSettings(cli.project);
    cli.result(
      { trusted: sensitive },
      sensitive.length > 0 ? "The settings in lazy.toml are trusted." : "Nothing in lazy.toml needs your trust.",
    );
    return 0;
  },
});
