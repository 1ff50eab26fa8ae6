import { readFileSync } from "node:fs";
import { join } from "node:path";
import { harnessOf } from "../../src/agents/registry.ts";
import { LAZY } from "./binary.ts";
import { type TestProject, until } from "./project.ts";

/** What each program shows once it takes input, and the command that ends it. */
const PROGRAMS = {
  "claude-code": { ready: /manual mode on|bypass permissions on/, quit: "/exit" },
  codex: { ready: /default · \//, quit: "/quit" },
  pi: { ready: /\(auto\)/, quit: "/quit" },
};

/** Programs wait for a terminal's answers to these. */
const ANSWERS = { "\x1b[6n": "\x1b[1;1R", "\x1b[c": "\x1b[?62c" };

/** lazy on a real terminal, with an agent's full-screen program behind it. Hold it with `using`. */
export class AgentTerminal {
  raw = "";
  /** All output has arrived. */
  isClosed = false;
  readonly child;

  constructor(project: TestProject, args: string[], { cwd = project.root, env = {}, cols = 160 } = {}) {
    const decoder = new TextDecoder();
    this.child = Bun.spawn([LAZY, ...args], {
      cwd,
      env: { ...project.env, TERM: "xterm-256color", ...env },
      terminal: {
        cols,
        rows: 50,
        exit: () => {
          this.isClosed = true;
        },
        data: (terminal, bytes) => {
          const text = decoder.decode(bytes, { stream: true });
          this.raw += text;
          for (const [query, answer] of Object.entries(ANSWERS)) if (text.includes(query)) terminal.write(answer);
        },
      },
    });
  }

  /** All that was printed. Programs move the cursor in place of printing spaces. */
  get text() {
    // biome-ignore lint/suspicious/noControlCharactersInRegex: it matches escape sequences
    return Bun.stripANSI(this.raw.replace(/\x1b\[[\d;]*[CGH]/g, " ")).replace(/\s+/g, " ");
  }

  async until(what: string, read: () => unknown) {
    await until(what, read, 300_000).catch((error) => {
      throw new Error(`${error.message}. The terminal showed:\n${this.text.slice(-3000)}`);
    });
  }

  async sees(pattern: RegExp) {
    await this.until(String(pattern), () => pattern.test(this.text) || this.child.exitCode !== null);
    await until(`${pattern} in: ${this.text.slice(-3000)}`, () => pattern.test(this.text), 2000);
  }

  ready(harness: keyof typeof PROGRAMS) {
    return this.sees(PROGRAMS[harness].ready);
  }

  press(keys: string) {
    this.child.terminal.write(keys);
  }

  /** Presses Enter until `isDone`: a program drops one that comes right after a paste, or while it is still drawing. */
  async enterUntil(what: string, isDone: () => unknown) {
    let pressedAt = Date.now() - 200;
    await this.until(what, () => {
      if (isDone()) return true;
      if (Date.now() - pressedAt < 400) return false;
      pressedAt = Date.now();
      this.press("\r");
    });
  }

  paste(text: string) {
    this.press(`\x1b[200~${text}\x1b[201~`);
  }

  /** Resolves with lazy's exit code. */
  async quit(harness: keyof typeof PROGRAMS) {
    this.paste(PROGRAMS[harness].quit);
    await this.enterUntil("the exit", () => this.child.exitCode !== null);
    return this.child.exitCode;
  }

  [Symbol.dispose]() {
    this.child.kill("SIGKILL");
    this.child.terminal.close();
  }
}

/** What the session files beneath `home` hold, by one speaker. */
export function saidIn(home: string, harness: keyof typeof PROGRAMS, role = "agent") {
  const { sessionGlob, transcript } = harnessOf({ harness }).conversation;
  return [...new Bun.Glob(sessionGlob("*")).scanSync({ cwd: home, dot: true })]
    .flatMap((path) => transcript(readFileSync(join(home, path), "utf8")))
    .filter((entry) => entry.role === role)
    .map(({ text }) => text)
    .join("\n");
}
