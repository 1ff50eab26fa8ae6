import { basename } from "node:path";
import { stringify as toToml } from "@iarna/toml";
import type { AgentEvent, TranscriptEntry } from "../store/events.ts";
import { failure, humanEntry, sessionEvent, textEvent, toolCall, transcriptOf } from "./events.ts";
import type { Harness, Invocation, Launch } from "./harness.ts";
import { amount, contentText, type Fields, fields, instant, items, parseFields, parseLines, string } from "./json.ts";
import { installScript, MODEL_RETRIES, option, TOOL_START_SECONDS, TOOL_TIMEOUT_SECONDS } from "./launch.ts";
import { readUserFiles } from "./user-files.ts";

const VERSION = "0.177.4";
const KEY_VARIABLE = "LAZY_MODEL_KEY";
const NO_PROMPTS = "--dangerously-bypass-approvals-and-sandbox";

/** Codex has no way to ask before each command other than a read-only sandbox, which needs a user namespace. */
const NO_SANDBOX =
  "Codex's own command sandbox cannot start inside a container. Whenever it is on there, request escalated permissions for every command from the first try.";

const FEATURES = {
  plugins: false,
  apps: false,
  daemon_auto_start: false,
  unbounded_connection_retries: false,
  // With it, every exit waits two seconds for the tool server.
  mcp_connection_sharing: false,
};

/** Codex ignores OPENAI_BASE_URL, so the endpoint has to be in its settings. */
function modelSettings({ profile, model }: Launch): Fields {
  return {
    model_provider: "lazy",
    ...(profile.effort && { model_reasoning_effort: profile.effort }),
    check_for_update_on_startup: false,
    // With no network, analytics delay each exit by seconds.
    analytics: { enabled: false },
    feedback: { enabled: false },
    features: FEATURES,
    model_providers: {
      lazy: {
        name: "lazy",
        base_url: `${model.url}/v1`,
        env_key: KEY_VARIABLE,
        wire_api: "responses",
        request_max_retries: 0,
        stream_max_retries: MODEL_RETRIES,
      },
    },
  };
}

function invocation(launch: Launch, folder: string, args: string[], settings: Fields): Invocation {
  return {
    argv: ["codex", ...args],
    env: { CODEX_HOME: `${launch.home}/${folder}`, [KEY_VARIABLE]: launch.model.key },
    files: [{ path: `${folder}/config.toml`, text: toToml({ ...modelSettings(launch), ...settings } as never) }],
  };
}

function session(launch: Launch, args: string[]): Invocation {
  const { command, args: serverArgs, env, names } = launch.tools;
  // The default models are told only the namespace of MCP tools, and have to look each one up.
  const toolNames = names.map((name) => `mcp__lazy__${name}`).join(", ");
  return invocation(launch, ".codex", args, {
    developer_instructions: `${launch.instructions}\n\nThe full names of lazy's tools are: ${toolNames}.\n\n${NO_SANDBOX}`,
    mcp_servers: {
      lazy: {
        command,
        args: serverArgs,
        env,
        required: true,
        startup_timeout_sec: TOOL_START_SECONDS,
        tool_timeout_sec: TOOL_TIMEOUT_SECONDS,
      },
    },
    projects: { [launch.worktree]: { trust_level: "trusted" } },
  });
}

/** A resumed thread forgets its model and keeps its old directory, unless both are given again. */
function placeAndModel({ worktree, profile }: Launch): string[] {
  return ["-C", worktree, ...option("-m", profile.model)];
}

/** Session files spell in PascalCase the item types that the stream spells in snake_case. */
function kindOf(item: Fields): string {
  return string(item.type).replaceAll("_", "").toLowerCase();
}

function callOf(item: Fields): AgentEvent[] {
  switch (kindOf(item)) {
    case "commandexecution":
      return [toolCall(item.id, "shell", { command: string(item.command) || string(items(item.command).at(-1)) })];
    case "mcptoolcall":
      return [toolCall(item.id, `mcp__${string(item.server)}__${string(item.tool)}`, item.arguments)];
    case "filechange":
      return [toolCall(item.id, "edit", { changes: item.changes })];
    case "websearch":
      return [toolCall(item.id, "web_search", { query: item.query })];
    default:
      return [];
  }
}

function outcomeOf(item: Fields): AgentEvent[] {
  if (kindOf(item) === "agentmessage") return textEvent(string(item.text) || contentText(item.content));
  if (kindOf(item) === "error") return [{ type: "notice", text: string(item.message) }];
  if (callOf(item).length === 0) return [];
  const output =
    string(item.aggregated_output) || contentText(fields(item.result).content) || string(fields(item.error).message);
  return [{ type: "tool-result", id: string(item.id), output, isError: item.status === "failed" }];
}

function parse(line: string): AgentEvent[] {
  const event = parseFields(line);
  switch (event.type) {
    case "thread.started":
      return sessionEvent(event.thread_id);
    case "item.started":
      return callOf(fields(event.item));
    case "item.completed":
      return outcomeOf(fields(event.item));
    case "error": {
      const text = string(event.message);
      return [/\bstatus 401\b/.test(text) ? { type: "fatal", trouble: "credential", text } : { type: "notice", text }];
    }
    case "turn.failed":
      return [failure(string(fields(event.error).message)), { type: "finished" }];
    case "turn.completed": {
      const usage = fields(event.usage);
      const session = {
        inputTokens: amount(usage.input_tokens),
        outputTokens: amount(usage.output_tokens),
        cachedTokens: amount(usage.cached_input_tokens),
      };
      return [{ type: "usage", session }, { type: "verdict", ok: true }, { type: "finished" }];
    }
    default:
      return [];
  }
}

/** `response_item` records repeat these, mixed with what Codex injects. */
function readRecord(record: Fields): TranscriptEntry[] {
  const payload = fields(record.payload);
  if (record.type !== "event_msg" || payload.type !== "item_completed") return [];
  const item = fields(payload.item);
  const at = instant(record.timestamp);
  if (kindOf(item) === "usermessage") return humanEntry(contentText(item.content), at);
  return transcriptOf([...callOf(item), ...outcomeOf(item)], at);
}

export const codex: Harness = {
  name: "codex",
  vendor: () => "openai",
  install: ({ version = VERSION }) => ({
    binary: "codex",
    version,
    // Without the programs beside it, tool calls fail while the turn still completes.
    script: installScript(
      `unpack "@openai/codex@${version}-linux-$arch" codex`,
      "mv codex/vendor/* /out/lib/codex",
      "rm -rf /out/lib/codex/codex-resources/voice",
      "ln -s ../lib/codex/bin/codex /out/bin/codex",
    ),
  }),
  homeFolders: [".codex", ".agents"],
  userFiles: async (userHome) =>
    readUserFiles(userHome, [
      ...["AGENTS.md", "AGENTS.override.md", "prompts", "skills"].map((name) => `.codex/${name}`),
      ".agents/skills",
    ]),
  turn: (launch, message) => ({
    ...session(launch, [
      "exec",
      "--json",
      NO_PROMPTS,
      ...placeAndModel(launch),
      ...option("resume", launch.session),
      "-",
    ]),
    stdin: message,
  }),
  parse,
  diagnose(stderr) {
    if (stderr.includes("required MCP servers failed to initialize: lazy")) return "tools";
    return stderr.includes("no rollout found") ? "session-lost" : undefined;
  },
  conversation: {
    sessionGlob: (id) => `.codex/sessions/*/*/*/rollout-*-${id}.jsonl`,
    interactive: (launch, { autonomous }) =>
      session(launch, [
        ...option("resume", launch.session),
        // A background server would go on holding the thread after the session ends.
        "--no-daemon",
        ...placeAndModel(launch),
        ...(autonomous ? [NO_PROMPTS] : ["--ask-for-approval", "on-request", "--sandbox", "read-only"]),
      ]),
    ask: (launch, prompt) => ({
      ...invocation(
        launch,
        ".codex/ask",
        [
          "exec",
          "--json",
          "--ephemeral",
          "--skip-git-repo-check",
          "--sandbox",
          "read-only",
          ...placeAndModel(launch),
          "-",
        ],
        { web_search: "disabled", features: { ...FEATURES, shell_tool: false, view_image: false } },
      ),
      stdin: prompt,
    }),
    sessionOf: (path) => basename(path, ".jsonl").slice(-36),
    transcript: (content) => parseLines(content).flatMap(readRecord),
  },
};
