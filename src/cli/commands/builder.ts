import { usage } from "../../common/errors.ts";
import { printable } from "../../common/text.ts";
import { defineCommand } from "../command.ts";
import { exitCodeOf, withTerminal } from "../terminal.ts";
import { assertTerminal } from "./pair.ts";

export const builder = defineCommand({
  description:
    "Talk to an agent that plans work and hands it out as tasks. It sees the project read-only, and resumes its last session.",
  examples: ["lazy builder", "lazy builder --new --agent codex"],
  args: {
    new: { type: "boolean", description: "Begin a new session" },
    resume: { type: "string", description: "Resume this earlier session" },
    autonomous: { type: "boolean", description: "Turn the agent's permission prompts off" },
    agent: { type: "string", description: "claude-code, codex, pi, cursor, or a profile's name" },
    model: { type: "string", description: "The model, in the agent's own spelling" },
    effort: { type: "string", description: "The reasoning effort, in the agent's own spelling" },
  },
  async run(cli, { new: fresh, resume, autonomous, agent, model, effort }) {
    if (fresh && resume) throw usage("--new cannot be combined with --resume");
    assertTerminal("the builder", "From another program, use `lazy mcp`.");
    const input = { fresh, resume, autonomous, agent, model, effort };
    const { session, turn, exit } = await withTerminal(cli, (terminal, listener) =>
      cli.call("builder", { ...input, terminal }, listener),
    );
    // The first paragraph counts commits, and the builder makes none.
    const remarks = printable(turn.text.split("\n\n").slice(1).join("\n"));
    const next = session ? `\`lazy builder\` resumes this session (${session}). ` : "";
    cli.result({ session }, remarks, `${next}\`lazy list\` shows the tasks.`);
    return exitCodeOf(exit);
  },
});
