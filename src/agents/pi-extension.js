// Runs inside Pi, and offers it lazy's tools. Pi's own MCP support goes on silently when a server fails, whereas an
// extension that throws stops it. Extensions cannot import an MCP client, hence the few lines of protocol.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const READ_ONLY = new Set(["read", "grep", "find", "ls"]);

function connect({ command, args, env }) {
  const server = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["pipe", "pipe", "ignore"] });
  const waiting = new Map();
  const ended = new Promise((_, reject) => {
    server.on("error", reject);
    server.on("close", (code) => reject(new Error(`lazy's tool server exited with code ${code}`)));
  });
  ended.catch(() => {});
  server.stdin.on("error", () => {});
  createInterface({ input: server.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    if (!message.method) waiting.get(message.id)?.(message);
  });

  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  async function request(method, params, signal) {
    const id = crypto.randomUUID();
    const { promise, resolve, reject } = Promise.withResolvers();
    const cancel = () => {
      send({ method: "notifications/cancelled", params: { requestId: id } });
      reject(signal.reason);
    };
    waiting.set(id, resolve);
    signal?.addEventListener("abort", cancel);
    send({ id, method, params });
    try {
      const { result, error } = await Promise.race([promise, ended]);
      if (error) throw new Error(error.message);
      return result;
    } finally {
      waiting.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }
  return { send, request, close: () => server.kill() };
}

async function listTools(client, signal) {
  const clientInfo = { name: "pi", version: "1" };
  await client.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo }, signal);
  client.send({ method: "notifications/initialized" });
  return (await client.request("tools/list", {}, signal)).tools;
}

/** Pi has no permission prompts of its own. */
async function askPermission({ toolName, input }, { ui }) {
  if (READ_ONLY.has(toolName)) return undefined;
  const shown = JSON.stringify(input.command ?? input.path ?? input);
  return (await ui.confirm(`Allow ${toolName}?`, shown)) ? undefined : { block: true, reason: "The user declined." };
}

export default async function (pi) {
  const { server, startSeconds, askFirst } = JSON.parse(process.env.LAZY_PI);
  const client = connect(server);
  const tools = await listTools(client, AbortSignal.timeout(startSeconds * 1000)).catch((error) => {
    client.close();
    throw new Error(`the lazy_* tools did not register: ${error.message}`);
  });
  for (const { name, description, inputSchema } of tools) {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters: inputSchema,
      async execute(_id, input, signal) {
        const { content, isError } = await client.request("tools/call", { name, arguments: input }, signal);
        if (isError) throw new Error(content.map((block) => block.text).join("\n"));
        return { content, details: {} };
      },
    });
  }
  // `--append-system-prompt` would displace the user's and the repository's APPEND_SYSTEM.md.
  const instructions = readFileSync(`${process.env.PI_CODING_AGENT_DIR}/lazy-instructions.md`, "utf8");
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.lazy = instructions;
  });
  if (askFirst) pi.on("tool_call", askPermission);
  pi.on("session_shutdown", client.close);
}
