import { readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { HomeFile } from "./harness.ts";

/** They are read before every turn. What lies past a limit is left out. */
export const USER_FILE_LIMITS = { fileBytes: 1 << 20, totalBytes: 16 << 20, entries: 5000, depth: 8 };

/** What is named like a key or a stored login. A link is judged by its target's name too. */
const SECRET_NAMES = [
  /\.(env|pem|key|p12|pfx)$|^\.(env\..*|netrc|npmrc|claude\.json)$|^id_(rsa|ecdsa|ed25519)/i,
  /(^|[._-])(auth|credentials?|secrets?|tokens?|service.account)(([._-].*)?\.(json|ya?ml|toml|txt))?$/i,
];

/** Dotfiles such as `.git`, and installed packages. */
const CLUTTER = /^\.|^(node_modules|__pycache__|venv)$/;

/** A dangling link or an unreadable file is no reason to fail a turn. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The files at and beneath `paths` in the user's home. Links are followed, since dotfile managers make them. */
export function readUserFiles(userHome: string, paths: string[]): HomeFile[] {
  const files: HomeFile[] = [];
  let bytesLeft = USER_FILE_LIMITS.totalBytes;
  let entriesLeft = USER_FILE_LIMITS.entries;

  function visit(path: string, parents: Stats[]): void {
    if (entriesLeft-- <= 0) return;
    const source = join(userHome, path);
    const stats = ifReadable(() => statSync(source, { throwIfNoEntry: false }));
    if (stats?.isFile() && stats.size <= Math.min(USER_FILE_LIMITS.fileBytes, bytesLeft)) {
      const names = [basename(source), basename(realpathSync(source))];
      if (names.some((name) => SECRET_NAMES.some((pattern) => pattern.test(name)))) return;
      const base64 = ifReadable(() => readFileSync(source, "base64"));
      if (base64 === undefined) return;
      bytesLeft -= stats.size;
      files.push({ path, base64, executable: (stats.mode & 0o100) !== 0 });
    } else if (stats?.isDirectory() && parents.length < USER_FILE_LIMITS.depth) {
      if (parents.some((parent) => parent.ino === stats.ino && parent.dev === stats.dev)) return;
      for (const name of ifReadable(() => readdirSync(source).sort()) ?? []) {
        if (!CLUTTER.test(name)) visit(`${path}/${name}`, [...parents, stats]);
      }
    }
  }

  for (const path of paths) visit(path, []);
  return files;
}
