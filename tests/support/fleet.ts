import { rmSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { shellWord } from "../../src/common/text.ts";
import { LAZY } from "./binary.ts";
import { type TestProject, until } from "./project.ts";

/** A line of an `sh` agent's script that calls one of its tools, and prints the reply. */
export function tool(name: string, input: object = {}) {
  const body = shellWord(JSON.stringify({ name: `lazy_${name}`, input }));
  return `curl -sS --noproxy '*' -H "x-api-key: $LAZY_TOKEN" -d ${body} "$LAZY_URL/lazy/tools"; echo`;
}

/** The replies that such a script printed in a task's latest turn. */
export async function replies(p: TestProject, code: string) {
  const { text } = (await p.json("show", code)).turns.findLast(({ role }) => role === "agent");
  return text.split("\n").flatMap((line) => (line.startsWith('{"text"') ? [JSON.parse(line)] : []));
}

/** Holds a script on the host-process runner at a named point, until the test lets it go on. */
export class Gates {
  constructor(private readonly p: TestProject) {}

  private path(name: string) {
    return join(this.p.dir, `gate-${name}`);
  }

  /** The line of the script. */
  at(name: string) {
    return `touch ${this.path(name)}; while [ -e ${this.path(name)} ]; do sleep 0.02; done`;
  }

  reached(name: string) {
    return until(`the gate ${name}`, () => Bun.file(this.path(name)).exists());
  }

  async open(name: string) {
    await this.reached(name);
    rmSync(this.path(name));
  }
}

export async function states(p: TestProject) {
  return Object.fromEntries((await p.json("list", "--all")).map(({ code, status }) => [code, status]));
}

/** The official MCP client, connected to what `lazy <args>` serves. Hold it with `await using`. */
export async function mcpClient(p: TestProject, ...args: string[]) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: LAZY, args, cwd: p.root, env: p.env }));
  return {
    tools: async () => (await client.listTools()).tools,
    async call(name: string, input: Record<string, unknown> = {}) {
      const { content, isError } = await client.callTool({ name: `lazy_${name}`, arguments: input });
      return { text: content[0].text, isError };
    },
    [Symbol.asyncDispose]: () => client.close(),
  };
}
