import { expect, test } from "bun:test";
import { chmodSync, symlinkSync } from "node:fs";
import { harnessOf } from "../../src/agents/registry.ts";
import { USER_FILE_LIMITS } from "../../src/agents/user-files.ts";
import { scratchDir, writeFiles } from "../support/scratch.ts";

const pathsOf = async (harness, home) => (await harnessOf({ harness }).userFiles(home)).map(({ path }) => path).sort();

test.each([
  ["claude-code", [".claude/CLAUDE.md", ".claude/commands/ship.md", ".claude/skills/pdf/SKILL.md"]],
  ["codex", [".agents/skills/pdf/SKILL.md", ".codex/AGENTS.md", ".codex/prompts/ship.md"]],
  ["pi", [".pi/agent/AGENTS.md", ".pi/agent/prompts/ship.md", ".pi/agent/skills/auth-review/SKILL.md"]],
  ["cursor", [".cursor/commands/ship.md"]],
])("%s gets instructions, skills and commands, and no login, setting or history", async (harness, wanted) => {
  const home = scratchDir();
  const unwanted = [
    ...[".claude.json", ".claude/.credentials.json", ".claude/settings.json", ".claude/projects/p/s.jsonl"],
    ...[".codex/auth.json", ".codex/config.toml", ".pi/agent/auth.json", ".cursor/mcp.json"],
    ...[".env", "credentials.json", "token.json", "deploy.pem", ".git/config", "node_modules/x/index.js"].map(
      (name) => `.claude/skills/pdf/${name}`,
    ),
  ];
  writeFiles(home, Object.fromEntries([...wanted, ...unwanted].map((path) => [path, "x"])));
  expect(await pathsOf(harness, home)).toEqual(wanted);
});

test("files keep their bytes and mode; links are followed, but not in circles or to a login", async () => {
  const home = scratchDir();
  const bytes = new Uint8Array([0xef, 0xbb, 0xbf, 13, 10, 0xff]);
  writeFiles(home, {
    "dotfiles/skills/run.sh": bytes,
    "dotfiles/skills/huge.bin": new Uint8Array(USER_FILE_LIMITS.fileBytes + 1),
    ".claude/.credentials.json": "secret",
  });
  chmodSync(`${home}/dotfiles/skills/run.sh`, 0o755);
  symlinkSync(`${home}/dotfiles/skills`, `${home}/.claude/skills`);
  symlinkSync(".", `${home}/dotfiles/skills/loop`);
  symlinkSync("nowhere", `${home}/dotfiles/skills/dangling`);
  symlinkSync(`${home}/.claude/.credentials.json`, `${home}/dotfiles/skills/notes.md`);
  expect(await harnessOf({ harness: "claude-code" }).userFiles(home)).toEqual([
    { path: ".claude/skills/run.sh", base64: bytes.toBase64(), executable: true },
  ]);
});
