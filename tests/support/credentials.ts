import { join } from "node:path";
import { findProject } from "../../src/config/project.ts";
import { makeRepo, scratchDir, sealedEnv, writeFiles } from "./scratch.ts";

/** A project whose secrets stay in its scratch home. */
export function scratchProject() {
  const dir = scratchDir();
  return findProject(makeRepo(join(dir, "repo")), sealedEnv(join(dir, "home"), { LAZY_NO_KEYCHAIN: "1" }));
}

/** Writes what `codex login` would, and returns the access token. */
export function writeChatGptLogin(home: string, { secondsLeft = 3600, backend = "" } = {}) {
  const claims = { exp: Math.floor(Date.now() / 1000) + secondsLeft, jti: crypto.randomUUID() };
  const token = `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.dummy`;
  const tokens = {
    id_token: token,
    access_token: token,
    refresh_token: "dummy-refresh-token",
    account_id: "account-1",
  };
  writeFiles(home, { ".codex/auth.json": JSON.stringify({ auth_mode: "chatgpt", tokens }) });
  if (backend) writeFiles(home, { ".codex/config.toml": `chatgpt_base_url = "${backend}"\n` });
  return token;
}
