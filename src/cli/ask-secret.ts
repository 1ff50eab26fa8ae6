import { usage } from "../common/errors.ts";
import type { Cli } from "./cli.ts";
import { isTerminal, STDERR, STDIN, writeFully } from "./output.ts";

const [PASTE_ON, PASTE_OFF] = ["\x1b[?2004h", "\x1b[?2004l"];
const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const INTERRUPTED = 130;

/** What raw keystrokes add up to, or undefined until Enter. A line break within a paste is part of the value. */
function typedValue(keys: string): string | undefined {
  if (keys.lastIndexOf(PASTE_START) > keys.lastIndexOf(PASTE_END) || !"\r\n\x04".includes(keys.at(-1) ?? " ")) return;
  const value: string[] = [];
  for (const key of Bun.stripANSI(keys).replace(/\r\n?/g, "\n")) {
    if (key === "\x7f" || key === "\b") value.pop();
    else if (key === "\x15") value.length = 0;
    else if (key !== "\x04") value.push(key);
  }
  return value.join("");
}

function readHidden(question: string): Promise<string> {
  const { stdin } = process;
  const { promise, resolve } = Promise.withResolvers<string>();
  let keys = "";
  const take = (chunk: string): void => {
    keys += chunk;
    const value = typedValue(keys);
    if (value === undefined && !chunk.includes("\x03")) return;
    stdin.off("data", take).setRawMode(false).pause();
    writeFully(STDERR, `${PASTE_OFF}\n`);
    if (value === undefined || chunk.includes("\x03")) process.exit(INTERRUPTED);
    resolve(value);
  };
  // Echo goes off before the question invites anybody to type.
  stdin.setRawMode(true).setEncoding("utf8").on("data", take).resume();
  writeFully(STDERR, PASTE_ON + question);
  return promise;
}

/** A value from a hidden prompt, or from stdin, without its final line break. */
export async function askSecret(cli: Cli, name: string): Promise<string> {
  const text = isTerminal(STDIN) ? await readHidden(`${name} (hidden): `) : await cli.text("-");
  const value = text.replace(/\n+$/, "");
  if (value.trim()) return value;
  throw usage(`no value was given for ${name}`, { hint: "Nothing was set. Type it at the prompt, or pipe it in." });
}
