import { errorText } from "../../common/errors.ts";
import { BUILD } from "../../common/version.ts";
import type { ToolInfo, ToolReply } from "../../link/protocol.ts";
import { serveTools } from "../../mcp/server.ts";
import { defineCommand } from "../command.ts";

export const mcp = defineCommand({
  description:
    "Serve the builder's tools over stdio, so that any MCP client can plan and steer tasks. It cannot land on your branches.",
  examples: ["claude mcp add lazy -- lazy mcp"],
  args: {},
  async run(cli) {
    const daemon = await cli.daemon();
    await serveTools({
      list: () => daemon.request({ type: "tool", build: BUILD }) as Promise<ToolInfo[]>,
      call: (name, input, signal) =>
        (daemon.request({ type: "tool", build: BUILD, name, input }, undefined, signal) as Promise<ToolReply>).catch(
          (error: unknown) => ({ text: errorText(error), isError: true }),
        ),
    });
  },
});
