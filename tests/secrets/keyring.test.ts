import { expect, test } from "bun:test";
import { errorCode, errorText } from "../../src/common/errors.ts";
import { Keyring } from "../../src/secrets/keyring.ts";
import { credentialVault } from "../../src/secrets/vault.ts";
import { scratchProject, writeChatGptLogin } from "../support/credentials.ts";

const CLAUDE = { harness: "claude-code" };
const CODEX = { harness: "codex" };
const GATEWAY = "https://gateway.test/";

function setUp(env = {}) {
  const project = scratchProject();
  const keyring = new Keyring(project);
  keyring.remember(env);
  const sent = async (vendor, profile) => {
    const route = await keyring.route(vendor, profile);
    return { to: route.endpoint.href, kind: route.kind, ...(await route.credential()).headers };
  };
  return { project, keyring, sent, vault: credentialVault(project.env) };
}

test("a key stays with the base URL that was exported beside it", async () => {
  const { project, keyring, sent } = setUp({ ANTHROPIC_API_KEY: "first", ANTHROPIC_BASE_URL: GATEWAY });
  expect(keyring.remember({ ANTHROPIC_BASE_URL: "https://other.test" })).toBe(false);
  expect(keyring.remember({ ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "openai", PATH: "/bin" })).toBe(true);
  expect(await sent("anthropic", CLAUDE)).toEqual({ to: GATEWAY, kind: "api-key", "x-api-key": "first" });

  expect(keyring.remember({ ANTHROPIC_AUTH_TOKEN: "second\r\n" })).toBe(true);
  expect(await sent("anthropic", CLAUDE)).toEqual({
    to: "https://api.anthropic.com/",
    kind: "bearer",
    authorization: "Bearer second",
  });

  const restored = new Keyring(project);
  restored.remember(keyring.exported());
  expect(restored.exported()).toEqual({ ANTHROPIC_AUTH_TOKEN: "second\r\n", OPENAI_API_KEY: "openai" });
});

test("a stored key goes to its vendor only, and an exported one wins", async () => {
  const { keyring, sent, vault } = setUp();
  await vault.set("ANTHROPIC_API_KEY", "sk-ant-oat01-stored");
  expect(await sent("anthropic", CLAUDE)).toMatchObject({ to: "https://api.anthropic.com/", kind: "oauth" });
  keyring.remember({ ANTHROPIC_BASE_URL: GATEWAY });
  await expect(sent("anthropic", CLAUDE)).rejects.toThrow("ANTHROPIC_BASE_URL is exported without a key");
  keyring.remember({});
  expect((await sent("anthropic", CLAUDE)).authorization).toBe("Bearer sk-ant-oat01-stored");
  keyring.remember({ ANTHROPIC_API_KEY: "exported" });
  expect((await sent("anthropic", CLAUDE))["x-api-key"]).toBe("exported");
});

test("a profile's endpoint gets the profile's credential or none", async () => {
  const { sent, vault } = setUp({ OPENAI_API_KEY: "exported" });
  const profile = { ...CODEX, endpoint: GATEWAY };
  expect(await sent("openai", profile)).toEqual({ to: GATEWAY, kind: "none" });
  await expect(sent("openai", { ...profile, credential: "OPENAI_API_KEY" })).rejects.toThrow("is not stored");
  await vault.set("work", "stored");
  expect((await sent("openai", { ...profile, credential: "work" })).authorization).toBe("Bearer stored");
});

test("a ChatGPT login is read anew for each request, for Codex alone", async () => {
  const { project, keyring } = setUp();
  writeChatGptLogin(project.env.HOME);
  const route = await keyring.route("openai", CODEX);
  expect([route.kind, route.endpoint.href]).toEqual(["chatgpt", "https://chatgpt.com/backend-api/codex"]);
  const renewed = writeChatGptLogin(project.env.HOME);
  expect((await route.credential()).headers).toEqual({
    authorization: `Bearer ${renewed}`,
    "chatgpt-account-id": "account-1",
  });
  await expect(keyring.route("openai", { harness: "pi" })).rejects.toThrow("no OpenAI credential");
  writeChatGptLogin(project.env.HOME, { secondsLeft: -1 });
  await expect(route.credential()).rejects.toThrow("has expired");
});

test("only Cursor's key is handed out", async () => {
  const { keyring } = setUp({ CURSOR_API_KEY: "cursor-key", ANTHROPIC_API_KEY: "anthropic-key" });
  expect((await keyring.route("cursor", { harness: "cursor" })).directKey).toBe("cursor-key");
  expect(JSON.stringify(await keyring.route("anthropic", CLAUDE))).not.toContain("anthropic-key");
});

test("a missing or broken credential says what to do", async () => {
  const { keyring } = setUp();
  const error = await keyring.route("anthropic", CLAUDE).catch((thrown) => thrown);
  expect(errorCode(error)).toBe("no-credential");
  expect(errorText(error)).toContain("claude setup-token");
  keyring.remember({ ANTHROPIC_API_KEY: "two\nlines" });
  await expect(keyring.route("anthropic", CLAUDE)).rejects.toThrow("not one line of plain text");
  keyring.remember({ ANTHROPIC_API_KEY: "key", ANTHROPIC_BASE_URL: "localhost:8080" });
  await expect(keyring.route("anthropic", CLAUDE)).rejects.toThrow("ANTHROPIC_BASE_URL is not an http or https URL");
});
