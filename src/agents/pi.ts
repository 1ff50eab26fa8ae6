import { basename } from "node:path";
import type { Profile } from "../config/schema.ts";
import type { AgentEvent, TranscriptEntry } from "../store/events.ts";
import { failure, humanEntry, sessionEvent, TOOLS_MISSING, textEvent, toolCall, transcriptOf } from "./events.ts";
import type { Harness, HomeFile, Invocation, Launch } from "./harness.ts";
import { amount, contentText, type Fields, fields, instant, items, parseFields, parseLines, string } from "./json.ts";
import { installScript, MODEL_RETRIES, option, TOOL_START_SECONDS } from "./launch.ts";
import extension from "./pi-extension.js" with { type: "text" };
import { readUserFiles } from "./user-files.ts";

const VERSION = "1.11.0";
const BUN_VERSION = "1.5.0";
const FOLDER = ".pi/agent";
const HEADLESS = ["-p", "--mode", "json"];

/** The prefix of a profile's model chooses among these. */
const PROVIDERS = {
  anthropic: { api: "anthropic-messages", path: "" },
  openai: { api: "openai-responses", path: "/v1" },
  chat: { api: "openai-completions", path: "/v1" },
};
type Provider = keyof typeof PROVIDERS;

function modelOf({ model = "" }: Profile): { provider: Provider; id: string } {
  const [, prefix, id = ""] = /^(?:(anthropic|openai|chat)\/)?(.*)$/.exec(model) ?? [];
  return { provider: (prefix as Provider | undefined) ?? (/^(gpt-|o\d)/.test(id) ? "openai" : "anthropic"), id };
}

/** Pi ignores base URLs in the environment, so the endpoint has to be in its list of models. */
function invocation({ profile, home, model }: Launch, args: string[], files: HomeFile[] = []): Invocation {
  const { provider, id } = modelOf(profile);
  const { api, path } = PROVIDERS[provider];
  // An undeclared model would be sent the options, and be given the context size, of the vendor's newest.
  const isOwnModel = provider === "chat" || (profile.endpoint && id && !/^(claude-|gpt-\d|o\d)/.test(id));
  const settings = {
    baseUrl: `${model.url}${path}`,
    ...(provider !== "anthropic" && { apiKey: "$LAZY_MODEL_KEY" }),
    ...(isOwnModel && { api, models: [{ id, reasoning: Boolean(profile.effort) }] }),
  };
  const anthropicVariable = model.kind === "api-key" ? "ANTHROPIC_API_KEY" : "ANTHROPIC_AUTH_TOKEN";
  const keyVariable = provider === "anthropic" ? anthropicVariable : "LAZY_MODEL_KEY";
  return {
    argv: ["pi", ...args, ...option("--model", id && `${provider}/${id}`), ...option("--thinking", profile.effort)],
    env: { PI_CODING_AGENT_DIR: `${home}/${FOLDER}`, PI_OFFLINE: "1", [keyVariable]: model.key },
    files: [
      { path: `${FOLDER}/models.json`, text: JSON.stringify({ providers: { [provider]: settings } }) },
      {
        path: `${FOLDER}/settings.json`,
        merge: { defaultProvider: provider, retry: { maxRetries: MODEL_RETRIES, baseDelayMs: 500 } },
      },
      ...files,
    ],
  };
}

function session(launch: Launch, flags: string[], askFirst: boolean): Invocation {
  const folder = `${launch.home}/${FOLDER}`;
  const { argv, env, files } = invocation(
    launch,
    [
      ...flags,
      // Trusts the repository's own extensions, skills and MCP servers.
      "--approve",
      ...["--session-dir", `${folder}/sessions`, ...option("--session-id", launch.session)],
      ...["--extension", `${folder}/lazy-tools.js`],
    ],
    [
      { path: `${FOLDER}/lazy-instructions.md`, text: launch.instructions },
      { path: `${FOLDER}/lazy-tools.js`, text: extension },
    ],
  );
  const LAZY_PI = JSON.stringify({ server: launch.tools, startSeconds: TOOL_START_SECONDS, askFirst });
  return { argv, env: { ...env, LAZY_PI }, files };
}

function contentOf(message: Fields): AgentEvent[] {
  if (message.role === "toolResult") {
    const output = contentText(message.content);
    return [{ type: "tool-result", id: string(message.toolCallId), output, isError: message.isError === true }];
  }
  if (message.role !== "assistant") return [];
  return items(message.content)
    .map(fields)
    .flatMap((block) =>
      block.type === "toolCall" ? [toolCall(block.id, block.name, block.arguments)] : textEvent(block.text),
    );
}

/** Pi exits 0 whatever happened, so each answer of the model is a verdict, and the last one counts. */
function outcomeOf(message: Fields): AgentEvent[] {
  if (message.role !== "assistant") return [];
  const usage = fields(message.usage);
  const cachedTokens = amount(usage.cacheRead);
  const added = {
    inputTokens: amount(usage.input) + amount(usage.cacheWrite) + cachedTokens,
    outputTokens: amount(usage.output),
    cachedTokens,
    costUsd: amount(fields(usage.cost).total) || null,
  };
  if (message.stopReason === "toolUse") return [{ type: "usage", added }];
  const text = string(message.errorMessage) || `the model stopped early (${string(message.stopReason)})`;
  return [{ type: "usage", added }, message.stopReason === "stop" ? { type: "verdict", ok: true } : failure(text)];
}

function parse(line: string): AgentEvent[] {
  const event = parseFields(line);
  switch (event.type) {
    case "session":
      return sessionEvent(event.id);
    case "message_end":
      return [...contentOf(fields(event.message)), ...outcomeOf(fields(event.message))];
    case "auto_retry_start":
      return [
        {
          type: "notice",
          text: `The model request failed (${string(event.errorMessage)}); retry ${amount(event.attempt)}`,
        },
      ];
    case "agent_settled":
      return [{ type: "finished" }];
    default:
      return [];
  }
}

function readRecord(record: Fields): TranscriptEntry[] {
  if (record.type !== "message") return [];
  const message = fields(record.message);
  const at = instant(record.timestamp);
  return message.role === "user" ? humanEntry(contentText(message.content), at) : transcriptOf(contentOf(message), at);
}

/** Bun would otherwise load the `.env` and `bunfig.toml` of the project that Pi works on. */
const LAUNCHER =
  'exec /usr/local/lib/pi/bun/bin/bun --no-env-file --config=/dev/null /usr/local/lib/pi/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js "$@"';

export const pi: Harness = {
  name: "pi",
  vendor: (profile) => (modelOf(profile).provider === "anthropic" ? "anthropic" : "openai"),
  install: ({ version = VERSION }) => ({
    binary: "pi",
    version,
    script: installScript(
      `npm install --prefix /out/lib/pi --ignore-scripts --no-audit --no-fund --loglevel=error @earendil-works/pi-coding-agent@${version}`,
      'if [ "$arch" = x64 ]; then build=x64; else build=aarch64; fi',
      `unpack "@oven/bun-linux-$build@${BUN_VERSION}" /out/lib/pi/bun`,
      `printf '%s\\n' '#!/bin/sh' '${LAUNCHER}' > /out/bin/pi`,
      "chmod 755 /out/bin/pi /out/lib/pi/bun/bin/bun",
    ),
  }),
  homeFolders: [".pi", ".agents"],
  userFiles: async (userHome) =>
    readUserFiles(userHome, [
      ...["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "SYSTEM.md", "APPEND_SYSTEM.md", "prompts", "skills"].map(
        (name) => `${FOLDER}/${name}`,
      ),
      ".agents/skills",
    ]),
  turn: (launch, message) => ({ ...session(launch, HEADLESS, false), stdin: message }),
  parse,
  diagnose: (stderr) => (stderr.includes(TOOLS_MISSING) ? "tools" : undefined),
  conversation: {
    sessionGlob: (id) => `${FOLDER}/sessions/*_${id}.jsonl`,
    interactive: (launch, { autonomous }) => session(launch, [], !autonomous),
    ask: (launch, prompt) => ({
      ...invocation(launch, [...HEADLESS, "--no-session", "--no-tools", "--no-extensions", "--no-approve"]),
      stdin: prompt,
    }),
    sessionOf: (path) => basename(path, ".jsonl").replace(/^[^_]*_/, ""),
    transcript: (content) => parseLines(content).flatMap(readRecord),
  },
};
