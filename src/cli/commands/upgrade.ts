import { printable } from "../../common/text.ts";
import { defineCommand } from "../command.ts";
import { interruption } from "../interrupt.ts";

export const upgrade = defineCommand({
  description:
    "Bring the project up to this lazy: new images, agent and daemon. It rebuilds from scratch while tasks go on, and backs up the store. If it fails or is cancelled, everything is as it was.",
  examples: ["lazy upgrade"],
  args: {
    force: { type: "boolean", description: "Go on even if that hangs up on a shell or a pairing" },
  },
  async run(cli, { force }) {
    const { upgradeProject } = await import("../../daemon/upgrade.ts");
    const done = await upgradeProject(cli.cwd, cli.env, {
      force,
      signal: interruption(),
      progress: (line) => cli.note(line),
    });
    const lines = [
      ...done.images.map((name) => `Rebuilt ${name}.`),
      ...(done.backup ? [`Backed up the store to ${done.backup}.`] : []),
      `Installed lazy-agent ${done.version}${done.daemon ? ", and restarted the daemon" : ""}.`,
    ];
    cli.result(done, printable(lines.join("\n")), "Each task moves to a new container at its next turn.");
  },
});
