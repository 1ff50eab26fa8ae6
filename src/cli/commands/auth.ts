import { errorData, refused, usage } from "../../common/errors.ts";
import { nearest } from "../../common/text.ts";
import { readChatGptLogin } from "../../secrets/chatgpt.ts";
import { isPlainKey, KEY_VARIABLES } from "../../secrets/keyring.ts";
import { credentialVault, type VaultEntry } from "../../secrets/vault.ts";
import { askSecret } from "../ask-secret.ts";
import type { Cli } from "../cli.ts";
import { defineCommand } from "../command.ts";

const PLACES = { keychain: "in the system keychain", file: "in a file that only you can read" };
const NAME_ARG = { type: "positional", description: `${KEY_VARIABLES.join(", ")}, or a name for profiles` } as const;

/** The names that people try first. Storing under one would look like success, and no agent would use it. */
const VENDOR_KEYS: Record<string, string> = {
  anthropic: "ANTHROPIC_API_KEY",
  claude: "ANTHROPIC_API_KEY",
  "claude-code": "ANTHROPIC_API_KEY",
  openai: "OPENAI_API_KEY",
  codex: "OPENAI_API_KEY",
  cursor: "CURSOR_API_KEY",
};

function credentialName(given: string): string {
  // What is not a name may be a key in the wrong place, so it is not repeated.
  if (!/^[A-Za-z][\w.-]{0,39}$/.test(given) || given.startsWith("sk-")) {
    throw usage("that is not a credential's name", {
      hint: "Give the name alone, such as ANTHROPIC_API_KEY. The value comes from a hidden prompt or stdin.",
    });
  }
  const known = KEY_VARIABLES.find((name) => name === given.toUpperCase());
  return known ?? (Object.hasOwn(VENDOR_KEYS, given) ? (VENDOR_KEYS[given] as string) : given);
}

function nextStep(cli: Cli, name: string): string {
  if (cli.env[name] && KEY_VARIABLES.includes(name)) return `${name} is also exported here, and an exported key wins.`;
  if (KEY_VARIABLES.includes(name))
    return "Tasks use it from their next turn. A key that was exported earlier wins until `lazy daemon stop`.";
  const guess = nearest(name, KEY_VARIABLES, 3);
  return `Only a profile with credential = "${name}" uses it.${guess ? ` Did you mean ${guess}?` : ""}`;
}

const set = defineCommand({
  description: "Store a credential. Its value comes from a hidden prompt or stdin.",
  examples: ["lazy auth set ANTHROPIC_API_KEY", "pass show gateway | lazy auth set gateway"],
  args: { name: NAME_ARG, value: { type: "positional", required: false, multiple: true, description: "Never given" } },
  async run(cli, args) {
    const name = credentialName(args.name);
    if (args.value.some((word) => word !== "-")) {
      throw usage("a key is never an argument, which shell history and `ps` would show", {
        hint: `Run \`lazy auth set ${name}\` and paste it, or pipe it in.`,
      });
    }
    const key = (await askSecret(cli, name)).trim();
    if (!isPlainKey(key))
      throw refused("a key is one line of plain text", { hint: "Nothing was stored. Copy it again." });
    const { place } = await credentialVault(cli.env).set(name, key);
    cli.result({ name, place }, `Stored ${name} ${PLACES[place]}.`, nextStep(cli, name));
  },
});

interface Listed {
  name: string;
  place: VaultEntry["place"] | "exported" | "codex";
  detail: string;
}

const list = defineCommand({
  description: "List credentials: exported, stored, and a ChatGPT login. It never shows a value.",
  examples: ["lazy auth list"],
  args: {},
  async run(cli) {
    const exported = KEY_VARIABLES.filter((name) => cli.env[name]);
    const login = await readChatGptLogin(cli.env).then(
      (found) => found && "from `codex login`",
      (error: unknown) => errorData(error).message,
    );
    const rows: Listed[] = [
      ...exported.map((name): Listed => ({ name, place: "exported", detail: "exported in this shell" })),
      ...credentialVault(cli.env)
        .list()
        .map(({ name, place }) => ({ name, place, detail: PLACES[place] })),
      ...(login ? [{ name: "ChatGPT", place: "codex" as const, detail: login }] : []),
    ];
    const width = Math.max(...rows.map(({ name }) => name.length));
    const lines = rows.map(({ name, detail }) => `${name.padEnd(width)}  ${cli.paint.dim(detail)}`);
    cli.result(rows, lines.join("\n"), rows.length > 0 ? undefined : "No credentials. `lazy auth set` stores one.");
  },
});

const rm = defineCommand({
  description: "Remove a stored credential.",
  examples: ["lazy auth rm ANTHROPIC_API_KEY"],
  args: { name: NAME_ARG },
  async run(cli, args) {
    const name = credentialName(args.name);
    const removed = await credentialVault(cli.env).remove(name);
    cli.result({ name, removed }, removed ? `Removed ${name}.` : `${name} was not stored.`);
  },
});

export const auth = defineCommand({
  description:
    "Store model credentials. They stay on this machine; a task gets a placeholder. With a Claude subscription, `claude setup-token` makes a CLAUDE_CODE_OAUTH_TOKEN.",
  examples: ["lazy auth set ANTHROPIC_API_KEY", "lazy auth set CLAUDE_CODE_OAUTH_TOKEN", "lazy auth list"],
  args: {},
  subcommands: { set, list, rm },
});
