import { homedir } from "node:os";
import { join } from "node:path";
import type { Env } from "../common/env.ts";
import { refused } from "../common/errors.ts";
import { readText } from "../common/files.ts";

const BACKEND = "https://chatgpt.com/backend-api";

export interface ChatGptLogin {
  accessToken: string;
  accountId?: string;
}

function codexFile(env: Env, name: string): string {
  return join(env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex"), name);
}

/** Codex rewrites the file in place, so a read can meet half of it. */
async function readTokens(path: string): Promise<Record<string, unknown> | undefined> {
  for (let attempt = 1; ; attempt++) {
    try {
      return JSON.parse(readText(path) ?? "{}").tokens;
    } catch {
      if (attempt === 3) {
        throw refused(`cannot read the ChatGPT login in ${path}`, {
          code: "no-credential",
          hint: "Run `codex login`.",
        });
      }
      await Bun.sleep(20);
    }
  }
}

function hasExpired(token: string): boolean {
  const claims = Buffer.from(token.split(".")[1] ?? "", "base64url").toString();
  return Number(/"exp"\s*:\s*(\d+)/.exec(claims)?.[1]) * 1000 < Date.now();
}

/** The host's current access token. lazy never refreshes it: using the refresh token would log the user's Codex out. */
export async function readChatGptLogin(env: Env): Promise<ChatGptLogin | undefined> {
  const { access_token: accessToken, account_id: accountId } = (await readTokens(codexFile(env, "auth.json"))) ?? {};
  if (typeof accessToken !== "string" || !accessToken) return undefined;
  if (hasExpired(accessToken)) {
    throw refused("your ChatGPT login has expired", {
      code: "no-credential",
      hint: "Start `codex` once on this machine, which renews it, or run `codex login`.",
    });
  }
  return { accessToken, accountId: typeof accountId === "string" ? accountId : undefined };
}

/** Where the login is used: at ChatGPT, unless the user's own Codex settings send it elsewhere. */
export function chatGptEndpoint(env: Env): string {
  const path = codexFile(env, "config.toml");
  try {
    const { chatgpt_base_url: base = BACKEND } = Bun.TOML.parse(readText(path) ?? "") as { chatgpt_base_url?: string };
    return `${base.replace(/\/+$/, "")}/codex`;
  } catch {
    throw refused(`cannot read ${path}`, { hint: "Correct it; starting `codex` shows what is wrong." });
  }
}
