// A stand-in for Cursor's CLI, written from its documentation. It runs the `@bash` and `@tool` lines of its prompt.
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [flag, text] = [{ type: "boolean" }, { type: "string" }] as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    ...{ print: { ...flag, short: "p" }, force: flag, trust: flag, "approve-mcps": flag },
    ...{ "output-format": text, sandbox: text, workspace: text, model: text, resume: text },
  },
});
const home = `${process.env.HOME}/.cursor`;

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

const client = new Client({ name: "cursor", version: "1" });
await client.connect(new StdioClientTransport(JSON.parse(readFileSync(`${home}/mcp.json`, "utf8")).mcpServers.lazy));
if (positionals.join(" ") === "mcp list-tools lazy") {
  console.log((await client.listTools()).tools.map(({ name }) => `- ${name}`).join("\n"));
  process.exit(0);
}
if (process.env.CURSOR_API_KEY !== "cursor-key-for-tests") fail("The provided API key is invalid.");

const id = values.resume ?? crypto.randomUUID();
const chat = `${home}/chats/${Bun.MD5.hash(process.cwd(), "hex")}/${id}`;
if (values.resume && !existsSync(chat)) fail("No such chat");
mkdirSync(chat, { recursive: true });
const emit = (event: object) => values.print && console.log(JSON.stringify({ ...event, session_id: id }));

async function call(key: string, args: object, run: () => Promise<object>) {
  const event = { type: "tool_call", call_id: crypto.randomUUID() };
  emit({ ...event, subtype: "started", tool_call: { [key]: { args } } });
  emit({ ...event, subtype: "completed", tool_call: { [key]: { args, result: { success: await run() } } } });
}

async function answer(prompt: string) {
  appendFileSync(`${chat}/store.db`, `${JSON.stringify(prompt)}\n`);
  for (const [, command] of prompt.matchAll(/^@bash (.*)/gm)) {
    await call("shellToolCall", { command }, async () => ({ stdout: await Bun.$`sh -c ${command}`.text() }));
  }
  for (const [, toolName, json] of prompt.matchAll(/^@tool (\S+) (.*)/gm)) {
    const args = JSON.parse(json);
    await call("mcpToolCall", { toolName, args }, () => client.callTool({ name: toolName, arguments: args }));
  }
  return `history: ${readFileSync(`${chat}/store.db`, "utf8").split("\n").length - 1}`;
}

if (values.print) {
  emit({ type: "system", subtype: "init", model: values.model });
  const reply = await answer(await Bun.stdin.text());
  for (const text of ["Working.", reply]) emit({ type: "assistant", message: { content: [{ type: "text", text }] } });
  emit({ type: "result", is_error: false, result: `Working.${reply}`, usage: { inputTokens: 30, outputTokens: 12 } });
} else {
  console.log(`Cursor is ready, and ${values.force ? "never asks" : "asks first"}.`);
  for await (const line of console) {
    if (line === "/quit") break;
    console.log(await answer(line));
  }
}
process.exit(0);
