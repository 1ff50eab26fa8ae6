import { basename, dirname } from "node:path";
import type { AgentEvent } from "../store/events.ts";
import { failure, sessionEvent, TOOLS_MISSING, textEvent, toolCall } from "./events.ts";
import type { Harness, Invocation, Launch } from "./harness.ts";
import { amount, contentText, type Fields, fields, parseFields, string, stringify } from "./json.ts";
import { installScript, option } from "./launch.ts";
import { readUserFiles } from "./user-files.ts";

/** Cursor reports nothing when an MCP server fails, so it is asked for lazy's tools before it starts. */
const WITH_TOOLS = `tools="$(cursor-agent mcp list-tools lazy 2>&1 </dev/null)"
case "$tools" in
  *lazy_*) exec cursor-agent "$@" ;;
  *) printf '${TOOLS_MISSING}: %s\\n' "$tools" >&2; exit 1 ;;
esac`;

function session({ profile, worktree, model, tools, session: id }: Launch, flags: string[]): Invocation {
  const { command, args, env } = tools;
  return {
    argv: [
      ...["sh", "-c", WITH_TOOLS, "cursor-agent", ...flags],
      // `--approve-mcps` starts the repository's own servers. Cursor's sandbox does not work within a container.
      ...["--trust", "--approve-mcps", "--sandbox", "disabled", "--workspace", worktree],
      ...["--model", profile.model ?? "auto", ...option("--resume", id)],
    ],
    env: model.key ? { CURSOR_API_KEY: model.key } : {},
    files: [{ path: ".cursor/mcp.json", merge: { mcpServers: { lazy: { command, args, env } } } }],
  };
}

/** A tool is named by its key, as in `{ shellToolCall: { args, result } }`. */
function parseTool(event: Fields): AgentEvent[] {
  const [key = "", value] =
    Object.entries(fields(event.tool_call)).find(([name]) => /ToolCall$|^function$/.test(name)) ?? [];
  const call = fields(value);
  const args = fields(call.args);
  if (event.subtype === "started") {
    if (key === "mcpToolCall") return [toolCall(event.call_id, args.toolName ?? args.name, args.args)];
    return [toolCall(event.call_id, call.name ?? key.replace(/ToolCall$/, ""), call.args ?? call.arguments)];
  }
  if (event.subtype !== "completed") return [];
  const { success } = fields(call.result);
  const output = string(fields(success).stdout) || string(fields(success).content) || stringify(success ?? call.result);
  return [{ type: "tool-result", id: string(event.call_id), output, isError: success === undefined }];
}

function parseResult(result: Fields): AgentEvent[] {
  const usage = fields(result.usage);
  const cachedTokens = amount(usage.cacheReadTokens);
  const inputTokens = amount(usage.inputTokens) + amount(usage.cacheWriteTokens) + cachedTokens;
  return [
    { type: "usage", added: { inputTokens, outputTokens: amount(usage.outputTokens), cachedTokens } },
    // A good `result` joins all that was said in the turn, so the reply is left to the last text.
    result.is_error === false ? { type: "verdict", ok: true } : failure(string(result.result)),
    { type: "finished" },
  ];
}

function parse(line: string): AgentEvent[] {
  const event = parseFields(line);
  if (event.type === "system" && event.subtype === "init") return sessionEvent(event.session_id, event.model);
  if (event.type === "assistant") return textEvent(contentText(fields(event.message).content));
  if (event.type === "tool_call") return parseTool(event);
  return event.type === "result" ? parseResult(event) : [];
}

export const cursor: Harness = {
  name: "cursor",
  vendor: () => "cursor",
  // Cursor's installer takes no version.
  install: () => ({
    binary: "cursor-agent",
    version: "latest",
    script: installScript(
      "curl -fsSL https://cursor.com/install -o install.sh",
      'HOME="$PWD" bash install.sh',
      "mv .local/share/cursor-agent/versions/* /out/lib/cursor-agent",
      "ln -s ../lib/cursor-agent/cursor-agent /out/bin/cursor-agent",
    ),
  }),
  homeFolders: [".cursor", ".agents"],
  userFiles: async (userHome) =>
    readUserFiles(userHome, [".cursor/rules", ".cursor/commands", ".cursor/skills", ".agents/skills"]),
  turn: (launch, message) => ({
    ...session(launch, ["-p", "--output-format", "stream-json", "--force"]),
    // There is no option for a system prompt.
    stdin: `${launch.instructions}\n\n${message}`,
  }),
  parse,
  diagnose(stderr) {
    if (/Authentication required|API key is invalid/.test(stderr)) return "credential";
    return stderr.includes(TOOLS_MISSING) ? "tools" : undefined;
  },
  conversation: {
    sessionGlob: (id) => `.cursor/chats/*/${id}/store.db`,
    sessionOf: (path) => basename(dirname(path)),
    interactive: (launch, { autonomous }) => session(launch, autonomous ? ["--force"] : []),
  },
};
