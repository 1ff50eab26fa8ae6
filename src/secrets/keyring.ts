import type { CredentialKind, Vendor } from "../agents/harness.ts";
import { type Env, pickEnv } from "../common/env.ts";
import { type LazyError, refused } from "../common/errors.ts";
import type { Project } from "../config/project.ts";
import type { Profile } from "../config/schema.ts";
import { chatGptEndpoint, readChatGptLogin } from "./chatgpt.ts";
import { credentialVault, type Vault } from "./vault.ts";

/** What proves the user to an endpoint. */
export interface Credential {
  headers: Record<string, string>;
  /** What must never come back to the task. */
  secrets: string[];
}

/** Where a task's model requests go, and with what. */
export interface Route {
  vendor: Vendor;
  kind: CredentialKind;
  endpoint: URL;
  /** Names the credential for people, such as "exported ANTHROPIC_API_KEY". */
  source: string;
  /** Called for each request, since a login's token changes. */
  credential(): Promise<Credential>;
  /** Cursor only: the real key, which goes to the task's process. */
  directKey?: string;
}

interface VendorFacts {
  title: string;
  endpoint: string;
  urlVariable?: string;
  /** In the order in which the vendor's own CLI prefers them. */
  keys: Record<string, CredentialKind>;
  advice: string[];
}

const VENDORS: Record<Vendor, VendorFacts> = {
  anthropic: {
    title: "Anthropic",
    endpoint: "https://api.anthropic.com",
    urlVariable: "ANTHROPIC_BASE_URL",
    keys: { ANTHROPIC_AUTH_TOKEN: "bearer", ANTHROPIC_API_KEY: "api-key", CLAUDE_CODE_OAUTH_TOKEN: "oauth" },
    advice: [
      "With a Claude subscription: run `claude setup-token`, then `lazy auth set CLAUDE_CODE_OAUTH_TOKEN`.",
      "With an API key: run `lazy auth set ANTHROPIC_API_KEY`, or export ANTHROPIC_API_KEY.",
    ],
  },
  openai: {
    title: "OpenAI",
    endpoint: "https://api.openai.com/v1",
    urlVariable: "OPENAI_BASE_URL",
    keys: { OPENAI_API_KEY: "api-key" },
    advice: [
      "With a ChatGPT subscription, for Codex: run `codex login` on this machine.",
      "With an API key: run `lazy auth set OPENAI_API_KEY`, or export OPENAI_API_KEY.",
    ],
  },
  cursor: {
    title: "Cursor",
    endpoint: "https://cursor.com",
    keys: { CURSOR_API_KEY: "api-key" },
    advice: ["Make a key in Cursor's dashboard, then run `lazy auth set CURSOR_API_KEY`, or export CURSOR_API_KEY."],
  },
};

/** The variables that hold a key. `lazy auth` stores keys under the same names. */
export const KEY_VARIABLES: string[] = Object.values(VENDORS).flatMap(({ keys }) => Object.keys(keys));

const SUBSCRIPTION_TOKEN = /^sk-ant-oat/;

/** Whether it can be a header's value. */
export const isPlainKey = (key: string): boolean => key.length <= 16_384 && /^[ -~]+$/.test(key);

function noCredential(message: string, hint: string): LazyError {
  return refused(message, { code: "no-credential", hint });
}

function missing(vendor: Vendor): LazyError {
  return noCredential(`no ${VENDORS[vendor].title} credential was found`, VENDORS[vendor].advice.join("\n"));
}

function parseEndpoint(text: string, origin: string): URL {
  const url = URL.parse(text.trim());
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw refused(`${origin} is not an http or https URL`, { hint: "Write it like https://gateway.example.com." });
}

function keyRoute(route: Omit<Route, "credential">, value: string, forms?: ("x-api-key" | "bearer")[]): Route {
  const key = value.trim();
  if (!isPlainKey(key)) {
    throw noCredential(`the ${route.source} is not one line of plain text`, "Copy the key again, and set it anew.");
  }
  const isAnthropic = route.vendor === "anthropic";
  const kind = isAnthropic && SUBSCRIPTION_TOKEN.test(key) ? "oauth" : route.kind;
  const headers = Object.fromEntries(
    (isAnthropic && kind === "api-key" ? (forms ?? ["x-api-key"]) : ["bearer"]).map((form) =>
      form === "bearer" ? ["authorization", `Bearer ${key}`] : [form, key],
    ),
  );
  const direct = route.vendor === "cursor" ? { directKey: key } : {};
  return { ...route, kind, ...direct, credential: async () => ({ headers, secrets: [key] }) };
}

/** Knows the user's model credentials, and which endpoint each may go to. */
export class Keyring {
  private readonly groups = new Map<string, Record<string, string>>();
  private readonly vault: Vault;

  constructor(private readonly project: Project) {
    this.vault = credentialVault(project.env);
  }

  /** Keeps a caller's keys, each with the base URL that was exported beside it. Says whether anything changed. */
  remember(env: Env): boolean {
    const before = JSON.stringify(this.exported());
    for (const [vendor, { keys, urlVariable }] of Object.entries(VENDORS)) {
      const hasKey = (group: Env = {}): boolean => Object.keys(keys).some((name) => group[name]);
      if (!hasKey(env) && hasKey(this.groups.get(vendor))) continue;
      this.groups.set(vendor, pickEnv(env, [...Object.keys(keys), ...(urlVariable ? [urlVariable] : [])]));
    }
    return JSON.stringify(this.exported()) !== before;
  }

  /** What `remember` needs to restore this keyring in another process. */
  exported(): Record<string, string> {
    return Object.assign({}, ...this.groups.values());
  }

  async route(vendor: Vendor, profile: Profile): Promise<Route> {
    if (profile.endpoint || profile.credential) return this.profileRoute(vendor, profile);
    const { keys, urlVariable = "", endpoint: own, title } = VENDORS[vendor];
    const group = this.groups.get(vendor) ?? {};
    const endpoint = parseEndpoint(group[urlVariable] ?? own, urlVariable);
    for (const [name, kind] of Object.entries(keys)) {
      if (group[name]) return keyRoute({ vendor, kind, endpoint, source: `exported ${name}` }, group[name]);
    }
    // Going on would send either a stored key to a stranger, or the user's code to a vendor that they steered away from.
    if (endpoint.origin !== new URL(own).origin) {
      throw noCredential(
        `${urlVariable} is exported without a key, and a stored credential goes only to ${title}`,
        "Export a key beside it, unset it, or give a profile that `endpoint` and, if it needs one, a `credential`.",
      );
    }
    for (const [name, kind] of Object.entries(keys)) {
      const key = await this.vault.get(name);
      if (key) return keyRoute({ vendor, kind, endpoint: new URL(own), source: `stored ${name}` }, key);
    }
    if (vendor === "openai" && profile.harness === "codex") return this.chatGptRoute();
    throw missing(vendor);
  }

  private async profileRoute(vendor: Vendor, { endpoint: custom, credential: name }: Profile): Promise<Route> {
    if (vendor === "cursor" && custom) {
      throw refused("Cursor cannot use another endpoint", { hint: "Remove `endpoint` from its profile." });
    }
    const endpoint = parseEndpoint(custom ?? VENDORS[vendor].endpoint, "the profile's endpoint");
    if (!name) {
      const credential = async (): Promise<Credential> => ({ headers: {}, secrets: [] });
      return { vendor, kind: "none", endpoint, source: "no credential", credential };
    }
    const key = await this.vault.get(name);
    if (!key) throw noCredential(`the profile's credential ${name} is not stored`, `Run \`lazy auth set ${name}\`.`);
    const { keys } = VENDORS[vendor];
    const kind = (Object.hasOwn(keys, name) && keys[name]) || "api-key";
    // Servers that speak Anthropic's protocol disagree on which header carries the key.
    return keyRoute(
      { vendor, kind, endpoint, source: `stored ${name}` },
      key,
      custom ? ["x-api-key", "bearer"] : undefined,
    );
  }

  private async chatGptRoute(): Promise<Route> {
    const { env } = this.project;
    const credential = async (): Promise<Credential> => {
      const login = await readChatGptLogin(env);
      if (!login) throw missing("openai");
      const account: Record<string, string> = login.accountId ? { "chatgpt-account-id": login.accountId } : {};
      return { headers: { authorization: `Bearer ${login.accessToken}`, ...account }, secrets: [login.accessToken] };
    };
    await credential();
    const endpoint = parseEndpoint(chatGptEndpoint(env), "Codex's chatgpt_base_url");
    return { vendor: "openai", kind: "chatgpt", endpoint, source: "ChatGPT login", credential };
  }
}
