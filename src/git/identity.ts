import type { Env } from "../common/env.ts";
import type { GitConfig } from "./config.ts";

export interface Identity {
  name: string;
  email: string;
}

/** Signs a task's own commits where the user has no git identity. What lands always carries the user's. */
export const FALLBACK_IDENTITY: Identity = { name: "lazy", email: "lazy@localhost" };

export function userIdentity(config: GitConfig, env: Env): Identity | undefined {
  const name = env.GIT_AUTHOR_NAME ?? config.get("author.name") ?? config.get("user.name");
  const email = env.GIT_AUTHOR_EMAIL ?? config.get("author.email") ?? config.get("user.email") ?? env.EMAIL;
  return name && email ? { name, email } : undefined;
}

export function identityEnv({ name, email }: Identity = FALLBACK_IDENTITY): Record<string, string> {
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}
