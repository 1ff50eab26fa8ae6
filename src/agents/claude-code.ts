import { basename } from "node:path";
import type { AgentEvent, TranscriptEntry } from "../store/events.ts";
import { failure, humanEntry, sessionEvent, textEvent, toolCall, toolsMissing, transcriptOf } from "./events.ts";
import type { CredentialKind, Harness, Invocation, Launch } from "./harness.ts";
import { amount, contentText, type Fields, fields, instant, items, parseFields, parseLines, string } from "./json.ts";
import { installScript, MODEL_RETRIES, option, TOOL_START_SECONDS, TOOL_TIMEOUT_SECONDS } from "./launch.ts";
import { readUserFiles } from "./user-files.ts";

const VERSION = "2.1.358";
const INSTRUCTIONS = ".claude/lazy-instructions.md";
const HEADLESS = ["-p", "--output-format", "stream-json", "--verbose"];

/** One answer, with no tool, setting or saved session. */
export const ASK_ARGS = [...HEADLESS, "--no-session-persistence", "--safe-mode", "--strict-mcp-config", "--tools="];

const KEY_VARIABLES: Record<CredentialKind, string> = {
  "api-key": "ANTHROPIC_API_KEY",
  oauth: "CLAUDE_CODE_OAUTH_TOKEN",
  bearer: "ANTHROPIC_AUTH_TOKEN",
  chatgpt: "ANTHROPIC_AUTH_TOKEN",
  none: "ANTHROPIC_AUTH_TOKEN",
};

function environment({ home, model }: Launch): Record<string, string> {
  return {
    // Also moves .claude.json into that folder.
    CLAUDE_CONFIG_DIR: `${home}/.claude`,
    ANTHROPIC_BASE_URL: model.url,
    [KEY_VARIABLES[model.kind]]: model.key,
    // Without it, root may not skip permission prompts.
    IS_SANDBOX: "1",
    CLAUDE_CODE_MAX_RETRIES: String(MODEL_RETRIES),
    MCP_TIMEOUT: String(TOOL_START_SECONDS * 1000),
    MCP_TOOL_TIMEOUT: String(TOOL_TIMEOUT_SECONDS * 1000),
    CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: String(TOOL_TIMEOUT_SECONDS * 1000),
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_AUTOUPDATER: "1",
  };
}

/** Adds lazy's tool server to those that Claude Code finds by itself. */
export function toolsOption({ command, args, env }: Launch["tools"]): string {
  return `--mcp-config=${JSON.stringify({ mcpServers: { lazy: { command, args, env, alwaysLoad: true } } })}`;
}

export function permissionArgs(autonomous: boolean): string[] {
  return autonomous ? ["--dangerously-skip-permissions"] : ["--permission-mode", "manual"];
}

function session(launch: Launch, flags: string[]): Invocation {
  const { profile, home, worktree, model } = launch;
  return {
    argv: [
      "claude",
      ...flags,
      ...option("--model", profile.model),
      ...option("--effort", profile.effort),
      ...option("--resume", launch.session),
      ...["--append-system-prompt-file", `${home}/${INSTRUCTIONS}`],
      // Otherwise the instructions of the first turn would hold for the whole session.
      ...["--system-prompt-snapshot", "off"],
      toolsOption(launch.tools),
    ],
    env: environment(launch),
    files: [
      { path: INSTRUCTIONS, text: launch.instructions },
      {
        path: ".claude/.claude.json",
        merge: {
          hasCompletedOnboarding: true,
          projects: { [worktree]: { hasTrustDialogAccepted: true } },
          customApiKeyResponses: { approved: [model.key.slice(-20)], rejected: [] },
        },
      },
      {
        path: ".claude/settings.json",
        // By default, sessions are deleted after 30 days.
        merge: { skipDangerousModePermissionPrompt: true, enableAllProjectMcpServers: true, cleanupPeriodDays: 3650 },
      },
    ],
  };
}

function parseSystem(event: Fields): AgentEvent[] {
  if (event.subtype === "api_retry") {
    const cause = `${amount(event.error_status) || "no answer"}, ${string(event.error)}`;
    return event.error === "authentication_failed"
      ? [{ type: "fatal", trouble: "credential", text: `the model refused the credential (${cause})` }]
      : [{ type: "notice", text: `The model request failed (${cause}); retry ${amount(event.attempt)}` }];
  }
  if (event.subtype !== "init") return [];
  const servers = items(event.mcp_servers).map(fields);
  const lazy = servers.find((server) => server.name === "lazy");
  // An `ask` has neither tools nor servers.
  const isMissing = lazy?.status !== "connected" && items(event.tools).length > 0;
  return [
    ...sessionEvent(event.session_id, event.model),
    ...servers
      .filter((server) => server !== lazy && server.status === "failed")
      .map((server): AgentEvent => ({ type: "notice", text: `The MCP server ${string(server.name)} did not start` })),
    ...(isMissing ? [toolsMissing(`their server is ${string(lazy?.status) || "missing"}`)] : []),
  ];
}

function parseBlocks(record: Fields): AgentEvent[] {
  return items(fields(record.message).content)
    .map(fields)
    .flatMap((block): AgentEvent[] => {
      if (block.type === "tool_use") return [toolCall(block.id, block.name, block.input)];
      if (block.type === "tool_result") {
        const output = contentText(block.content);
        return [{ type: "tool-result", id: string(block.tool_use_id), output, isError: block.is_error === true }];
      }
      // An API error is also sent as if the model had said it.
      return record.type === "assistant" && !record.error ? textEvent(block.text) : [];
    });
}

/** `assistant` events repeat a request's usage for each block, so it is counted from the raw stream. */
function parseStreamed(event: Fields): AgentEvent[] {
  if (event.type === "message_delta") {
    return [{ type: "usage", added: { outputTokens: amount(fields(event.usage).output_tokens) } }];
  }
  if (event.type !== "message_start") return [];
  const usage = fields(fields(event.message).usage);
  const cachedTokens = amount(usage.cache_read_input_tokens);
  const inputTokens = amount(usage.input_tokens) + amount(usage.cache_creation_input_tokens) + cachedTokens;
  return [{ type: "usage", added: { inputTokens, cachedTokens } }];
}

/** Unlike the live counts, these include subagents. */
function sessionTotals(result: Fields): AgentEvent[] {
  const models = Object.values(fields(result.modelUsage)).map(fields);
  if (models.length === 0) return [];
  const total = (name: string): number => models.reduce((sum, model) => sum + amount(model[name]), 0);
  const cachedTokens = total("cacheReadInputTokens");
  const inputTokens = total("inputTokens") + total("cacheCreationInputTokens") + cachedTokens;
  const costUsd = amount(result.total_cost_usd);
  return [{ type: "usage", session: { inputTokens, outputTokens: total("outputTokens"), cachedTokens, costUsd } }];
}

function verdict(result: Fields): AgentEvent {
  const text = string(result.result) || items(result.errors).map(string).join("\n");
  if (result.is_error === false) return { type: "verdict", ok: true, ...(text && { text }) };
  if (text.startsWith("No conversation found")) return { type: "verdict", ok: false, text, trouble: "session-lost" };
  if (result.subtype === "error_max_budget_usd")
    return { type: "verdict", ok: false, text: "the task has spent its budget ([limits] budget_usd)" };
  return failure(text || string(result.subtype), amount(result.api_error_status));
}

function parse(line: string): AgentEvent[] {
  const event = parseFields(line);
  if (event.type === "stream_event") return parseStreamed(fields(event.event));
  if (event.type === "system") return parseSystem(event);
  if (event.type === "assistant" || event.type === "user") return parseBlocks(event);
  return event.type === "result" ? [...sessionTotals(event), verdict(event), { type: "finished" }] : [];
}

/** What Claude Code itself writes in the user's name. */
const INJECTED = /^\s*(<(system-reminder|local-command-\w+|command-\w+|task-notification)>|\[Request interrupted)/;

const PASTE_MARK = /<\/?pasted_content id="\w+">/g;

function readRecord(record: Fields): TranscriptEntry[] {
  if (record.type !== "user" && record.type !== "assistant") return [];
  if (record.isMeta || record.isSidechain || record.isCompactSummary || record.isApiErrorMessage) return [];
  const at = instant(record.timestamp);
  const typed = record.type === "user" ? contentText(fields(record.message).content).replace(PASTE_MARK, "") : "";
  return [...transcriptOf(parseBlocks(record), at), ...(INJECTED.test(typed) ? [] : humanEntry(typed, at))];
}

export const claudeCode: Harness = {
  name: "claude-code",
  vendor: () => "anthropic",
  install: ({ version = VERSION }) => ({
    binary: "claude",
    version,
    script: installScript(
      `unpack "@anthropic-ai/claude-code-linux-$arch@${version}" claude`,
      "mv claude/claude /out/bin/claude",
      "chmod 755 /out/bin/claude",
    ),
  }),
  homeFolders: [".claude"],
  userFiles: async (userHome) =>
    readUserFiles(
      userHome,
      ["CLAUDE.md", "rules", "commands", "agents", "skills"].map((name) => `.claude/${name}`),
    ),
  turn: (launch, message) => ({
    ...session(launch, [
      ...HEADLESS,
      "--include-partial-messages",
      "--dangerously-skip-permissions",
      ...option("--max-budget-usd", launch.budgetUsd?.toFixed(6)),
    ]),
    stdin: message,
  }),
  parse,
  conversation: {
    sessionGlob: (id) => `.claude/projects/*/${id}.jsonl`,
    interactive: (launch, { autonomous }) => session(launch, permissionArgs(autonomous)),
    ask: (launch, prompt) => ({
      argv: ["claude", ...ASK_ARGS, ...option("--model", launch.profile.model)],
      env: environment(launch),
      files: [],
      stdin: prompt,
    }),
    sessionOf: (path) => basename(path, ".jsonl"),
    transcript: (content) => parseLines(content).flatMap(readRecord),
  },
};
