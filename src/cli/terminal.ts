import { constants } from "node:os";
import { pickEnv } from "../common/env.ts";
import type { Listener } from "../daemon/client.ts";
import type { Exit, TerminalSize } from "../link/protocol.ts";
import type { Cli } from "./cli.ts";
import { isTerminal, STDERR, STDIN, STDOUT, writeFully } from "./output.ts";

/** Undoes what a full-screen program turns on: other screen, hidden cursor, mouse, focus, paste and key reports, colours. */
const RESET =
  "\x1b[?1047l\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[<u\x1b[>4;0m\x1b[0m";

const currentSize = (): TerminalSize => ({ cols: process.stdout.columns || 80, rows: process.stdout.rows || 24 });

export const exitCodeOf = ({ code, signal }: Exit): number =>
  code ?? 128 + (constants.signals[signal as NodeJS.Signals] ?? 0);

/**
 * Joins this command's stdin and stdout to a program in a sandbox, as if it ran here. `call` asks for the session with
 * what it is given. The terminal is restored however that ends.
 */
export async function withTerminal<T>(
  cli: Cli,
  call: (terminal: { size: TerminalSize | null; env: Record<string, string> }, listener: Listener) => Promise<T>,
): Promise<T> {
  const isTty = isTerminal(STDIN) && isTerminal(STDOUT);
  let detach = (): void => {};
  const listener: Listener = (message, wire) => {
    if (message.type === "stdout" || message.type === "stderr") {
      writeFully(message.type === "stdout" ? STDOUT : STDERR, Buffer.from(message.data, "base64"));
    } else if (message.type === "ended") detach();
    if (message.type !== "started") return;
    const { stdin, stdout } = process;
    const forward = (chunk: Buffer): void => {
      stdin.pause();
      void wire
        .send({ type: "input", data: chunk.toBase64() })
        .then(() => stdin.listenerCount("data") > 0 && stdin.resume());
    };
    const resize = (): void => void wire.send({ type: "resize", ...currentSize() });
    const quit = (signal: NodeJS.Signals): never => process.exit(exitCodeOf({ code: null, signal }));
    const restore = (): void => {
      detach = () => {};
      stdin.off("data", forward).pause();
      process.off("exit", restore).off("SIGTERM", quit).off("SIGHUP", quit);
      if (!isTty) return;
      stdout.off("resize", resize);
      stdin.setRawMode(false);
      writeFully(STDOUT, RESET);
    };
    detach = restore;
    process.on("exit", restore).on("SIGTERM", quit).on("SIGHUP", quit);
    if (isTty) {
      stdin.setRawMode(true);
      stdout.on("resize", resize);
      // The window may have changed while the sandbox started.
      resize();
    }
    stdin
      .on("data", forward)
      .once("end", () => void wire.send({ type: "eof" }))
      .resume();
  };
  // Images know few terminal types, and every terminal understands this one.
  const env = isTty ? { ...pickEnv(cli.env, ["COLORTERM", "NO_COLOR"]), TERM: "xterm-256color" } : {};
  return call({ size: isTty ? currentSize() : null, env }, listener).finally(() => detach());
}
