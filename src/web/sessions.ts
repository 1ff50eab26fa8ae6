import { sha256 } from "../common/text.ts";

export const LINK_LIFETIME_MS: number = 10 * 60_000;

const newSecret = (): string => crypto.getRandomValues(new Uint8Array(24)).toHex();

/** Who may use the dashboard. Only hashes are kept, so the time that a look-up takes tells nothing. */
export class Sessions {
  /** When each unused link expires. */
  private readonly links = new Map<string, number>();
  private readonly tokens = new Set<string>();

  /** The secret of a new one-time link. */
  invite(now: number = Date.now()): string {
    for (const [link, expiry] of this.links) if (expiry <= now) this.links.delete(link);
    const secret = newSecret();
    this.links.set(sha256(secret), now + LINK_LIFETIME_MS);
    return secret;
  }

  /** Spends a link's secret on a session's token. */
  signIn(secret: string, now: number = Date.now()): string | undefined {
    const expiry = this.links.get(sha256(secret)) ?? 0;
    this.links.delete(sha256(secret));
    if (expiry <= now) return undefined;
    const token = newSecret();
    this.tokens.add(sha256(token));
    return token;
  }

  admits(token: string): boolean {
    return this.tokens.has(sha256(token));
  }
}
