import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { VERSION } from "../common/version.ts";
import type { ToolInfo, ToolReply } from "../link/protocol.ts";

const LAST_CALLS_MS = 5000;
const POLL_MS = 10;

export interface ToolSource {
  list(): Promise<ToolInfo[]>;
  call(name: string, input: unknown, signal: AbortSignal): Promise<ToolReply>;
}

/** Serves tools over stdio until the client goes. They are listed first, so that a server with none never starts. */
export async function serveTools(source: ToolSource): Promise<void> {
  const tools = await source.list();
  const server = new Server({ name: "lazy", version: VERSION }, { capabilities: { tools: {} } });
  const calls = new Set<Promise<ToolReply>>();
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal }) => {
    const call = source.call(params.name, params.arguments ?? {}, signal);
    calls.add(call);
    const { text, isError } = await call.finally(() => calls.delete(call));
    return { content: [{ type: "text", text }], isError };
  });
  await server.connect(new StdioServerTransport());
  await new Promise((resolve) => process.stdin.on("end", resolve));
  // A script closes its pipe right after its last request, and still reads the answer.
  const deadline = performance.now() + LAST_CALLS_MS;
  do await Bun.sleep(POLL_MS);
  while (calls.size > 0 && performance.now() < deadline);
}
