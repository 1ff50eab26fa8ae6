import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../common/env.ts";
import { errorData, failed } from "../common/errors.ts";
import { readText, unlessMissing, writeAtomic } from "../common/files.ts";
import { sha256 } from "../common/text.ts";
import { lazyHome } from "../config/project.ts";

const SERVICE = "lazy";

export type Keychain = Pick<typeof Bun.secrets, "get" | "set" | "delete">;

/** What may be shown of a stored value. */
export interface VaultEntry {
  name: string;
  secret: boolean;
  place: "keychain" | "file";
}

interface EntryFile {
  name: string;
  secret: boolean;
  /** Absent when the keychain has it. */
  value?: string;
}

export function systemKeychain(env: Env): Keychain | null {
  return env.LAZY_NO_KEYCHAIN ? null : Bun.secrets;
}

/** The credentials of `lazy auth`. */
export function credentialVault(env: Env): Vault {
  return new Vault(join(lazyHome(env), "credentials"), systemKeychain(env));
}

function readEntry(path: string): EntryFile | undefined {
  const text = readText(path);
  if (text === undefined) return undefined;
  try {
    const entry: EntryFile = JSON.parse(text);
    if (typeof entry.name === "string") return entry;
  } catch {
    // The parser's own message would quote the file, and so the value.
  }
  throw failed(`${path} is damaged`, { hint: "Delete it, and set the value that it held again." });
}

function describe({ name, secret, value }: EntryFile): VaultEntry {
  return { name, secret, place: value === undefined ? "keychain" : "file" };
}

/**
 * Named values in a folder that only the user can read. Each has a file of its own, so writers need no lock. A secret's
 * file only says that the keychain has it, so the keychain is never asked about a name that is not stored.
 */
export class Vault {
  constructor(
    private readonly dir: string,
    private readonly keychain: Keychain | null,
  ) {}

  list(): VaultEntry[] {
    return (unlessMissing(() => readdirSync(this.dir)) ?? [])
      .filter((file) => file.endsWith(".json"))
      .flatMap((file) => readEntry(join(this.dir, file)) ?? [])
      .map(describe)
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async get(name: string): Promise<string | undefined> {
    const entry = readEntry(this.path(name));
    if (!entry || entry.value !== undefined) return entry?.value;
    let cause = "It is no longer there.";
    try {
      const value = await this.keychain?.get(this.item(name));
      if (typeof value === "string") return value;
      if (!this.keychain) cause = "LAZY_NO_KEYCHAIN is set.";
    } catch (error) {
      cause = errorData(error).message;
    }
    throw failed(`cannot read ${name} from the system keychain`, {
      details: [cause],
      hint: "Unlock the keychain, or set the value again.",
    });
  }

  async set(name: string, value: string, secret: boolean = true): Promise<VaultEntry> {
    const inKeychain = secret && (await this.offerToKeychain(name, value));
    const replacesKeychain = !inKeychain && this.isInKeychain(name);
    const entry: EntryFile = inKeychain ? { name, secret } : { name, secret, value };
    writeAtomic(this.path(name), JSON.stringify(entry));
    // The new value is stored whether or not a keychain that just refused it lets go of the old one.
    if (replacesKeychain) await this.keychain?.delete(this.item(name)).catch(() => {});
    return describe(entry);
  }

  /** Says whether there was such an entry. */
  async remove(name: string): Promise<boolean> {
    if (!readEntry(this.path(name))) return false;
    try {
      if (this.isInKeychain(name)) await this.keychain?.delete(this.item(name));
    } catch (error) {
      throw failed(`cannot remove ${name} from the system keychain`, {
        details: [errorData(error).message],
        hint: "Unlock the keychain and try again.",
      });
    }
    rmSync(this.path(name), { force: true });
    return true;
  }

  async clear(): Promise<void> {
    for (const { name } of this.list()) await this.remove(name);
    rmSync(this.dir, { recursive: true, force: true });
  }

  /** A server, a container or an SSH session has no keychain, and only trying tells. */
  private async offerToKeychain(name: string, value: string): Promise<boolean> {
    try {
      await this.keychain?.set({ ...this.item(name), value });
      return this.keychain !== null;
    } catch {
      return false;
    }
  }

  private isInKeychain(name: string): boolean {
    const entry = readEntry(this.path(name));
    return entry !== undefined && entry.value === undefined;
  }

  /** By hash, since macOS would take `Token` and `TOKEN` for one file. */
  private path(name: string): string {
    return join(this.dir, `${sha256(name).slice(0, 32)}.json`);
  }

  private item(name: string): { service: string; name: string } {
    return { service: SERVICE, name: join(this.dir, name) };
  }
}
