import { fstatSync, writeSync } from "node:fs";
import { errorCode } from "../common/errors.ts";

export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

/** Asks the cheap question first: node:tty is slow to load. */
export const isTerminal = (fd: number): boolean =>
  fstatSync(fd).isCharacterDevice() && process.getBuiltinModule("node:tty").isatty(fd);

/** Writes all of it before returning, so that an exit never cuts piped output short. */
export function writeFully(fd: number, data: string | Uint8Array): void {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      // The reader, such as `head`, has had enough.
      if (errorCode(error) === "EPIPE") process.exit(0);
      if (errorCode(error) !== "EAGAIN") throw error;
      Bun.sleepSync(1);
    }
  }
}

const CODES = {
  bold: [1, 22],
  dim: [2, 22],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  blue: [34, 39],
  magenta: [35, 39],
  cyan: [36, 39],
};

export type Color = keyof typeof CODES;
export type Paint = Record<Color, (text: string) => string>;

export function painter(enabled: boolean): Paint {
  const paint =
    ([on, off]: number[]) =>
    (text: string): string =>
      enabled && text ? `\x1b[${on}m${text}\x1b[${off}m` : text;
  return Object.fromEntries(Object.entries(CODES).map(([name, codes]) => [name, paint(codes)])) as Paint;
}

/** JSON leaves these as they are, and a terminal acts on them. */
export function toJson(value: unknown, indent?: number): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, escaped);
}
