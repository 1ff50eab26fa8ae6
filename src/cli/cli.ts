import type * as z from "zod";
import type { Env } from "../common/env.ts";
import { errorCode, errorData, failed, refused, usage } from "../common/errors.ts";
import { printable } from "../common/text.ts";
import { findProject, type Project } from "../config/project.ts";
import type { DaemonClient, Listener } from "../daemon/client.ts";
import { Git } from "../git/git.ts";
import type { Operation } from "../operations/operation.ts";
import type { InputOf, OperationName, OutputOf } from "../operations/table.ts";
import type { Reader } from "../tasks/core.ts";
import { isTerminal, type Paint, painter, STDERR, STDIN, STDOUT, toJson, writeFully } from "./output.ts";
import { wrapAdvice } from "./present/text.ts";
import { Spinner } from "./spinner.ts";

/** What a command has to work with. Results go to stdout; everything else goes to stderr. */
export class Cli {
  json = false;
  /** Colours for stdout. */
  readonly paint: Paint;
  private found: Project | undefined;
  private opened: Reader | undefined;

  constructor(
    readonly cwd: string,
    readonly env: Env,
  ) {
    this.paint = this.painterFor(STDOUT);
  }

  get project(): Project {
    this.found ??= findProject(this.cwd, this.env);
    return this.found;
  }

  /** The terminal's columns. Undefined when stdout is a pipe or a file, which gets everything whole. */
  get width(): number | undefined {
    return isTerminal(STDOUT) ? process.stdout.columns || 80 : undefined;
  }

  /** Whether there is a person to ask. */
  get isInteractive(): boolean {
    return isTerminal(STDIN) && isTerminal(STDERR) && !this.json;
  }

  /** Whether the cursor can be moved there. */
  canRedraw(fd: number): boolean {
    return this.env.TERM !== "dumb" && isTerminal(fd);
  }

  /** Lines for stdout. Text from a user or an agent must have been through `printable`. */
  print(text: string): void {
    writeFully(STDOUT, `${text}\n`);
  }

  /** Progress, a warning or the next step. */
  note(text: string): void {
    writeFully(STDERR, `${Spinner.erasure()}${this.painterFor(STDERR).dim(printable(text))}\n`);
  }

  /** A command's result: `value` with --json, and otherwise `text`, followed by what to do next. */
  result(value: unknown, text: string | (() => string), next?: string): void {
    const shown = this.json
      ? toJson(value, isTerminal(STDOUT) ? 2 : undefined)
      : typeof text === "string"
        ? text
        : text();
    if (shown) this.print(shown);
    if (next && !this.json) this.note(wrapAdvice(next, isTerminal(STDERR) ? process.stderr.columns : undefined));
  }

  error(error: unknown): void {
    const { message, details = [], hint } = errorData(error);
    const { red, bold } = this.painterFor(STDERR);
    // A line break in a file's name must not start a line that seems to be lazy's.
    const facts = [message, ...details].join("\n").replaceAll("\n", "\n  ");
    const lines = [facts, ...(hint ? [hint] : [])];
    writeFully(STDERR, `${red(bold("error:"))} ${printable(lines.join("\n"))}\n`);
  }

  /** A text argument, where `-` stands for stdin. */
  async text<Given extends string | undefined>(given: Given): Promise<string | Given> {
    return given === "-" ? new TextDecoder().decode(await Bun.stdin.bytes()).replaceAll("\r\n", "\n") : given;
  }

  /** Without a terminal nothing prompts, and the error names `flag`. */
  async confirm(question: string, flag: string = "--yes"): Promise<boolean> {
    if (!this.isInteractive)
      throw usage(`${question} There is no terminal to ask on`, { hint: `Add ${flag} to agree.` });
    const { consola } = await import("consola");
    return (
      (await consola.prompt(printable(question), { type: "confirm", initial: false, cancel: "undefined" })) === true
    );
  }

  async reader(): Promise<Reader> {
    const { project } = this;
    const { readStore } = await import("../store/store.ts");
    this.opened ??= { project, store: readStore(project), git: new Git({ cwd: project.root, env: project.env }) };
    return this.opened;
  }

  /** Answers from the store, with no daemon. One is started if there is work that needs it. */
  async query<Input extends z.ZodType, Output>(
    operation: Operation<Reader, Input, Output>,
    input: z.input<Input>,
  ): Promise<Output> {
    const [reader, { perform }] = await Promise.all([this.reader(), import("../operations/operation.ts")]);
    await this.ensureDaemon(reader).catch((error: unknown) => this.error(error));
    return perform(operation, reader, input, {
      role: "person",
      signal: new AbortController().signal,
      progress: (line) => this.note(line),
    });
  }

  async daemon(): Promise<DaemonClient> {
    const { DaemonClient } = await import("../daemon/client.ts");
    return new DaemonClient(this.project, (line) => this.note(line));
  }

  /** Has the daemon run an operation. It shows progress, signs a commit if asked, and offers to trust the settings. */
  async call<Name extends OperationName>(
    name: Name,
    input: InputOf<Name>,
    listener?: Listener,
  ): Promise<OutputOf<Name>> {
    const spinner = new Spinner(this.canRedraw(STDERR));
    const listen: Listener = async (message, wire) => {
      // Progress may be an agent's words, so each line is marked.
      if (message.type === "progress") return this.note(printable(message.line).replace(/^/gm, "· "));
      spinner.stop();
      if (message.type !== "sign") return listener?.(message, wire);
      const { commitTree } = await import("../git/refs.ts");
      const commit = await commitTree(new Git({ cwd: this.project.root, env: this.env }), message.commit, {
        sign: true,
      }).catch((error: unknown) => {
        throw failed("the commit could not be signed, and commit.gpgsign is on", {
          details: errorData(error).details,
          hint: "Nothing was changed. Check that `git commit -S` works in this terminal, and try again.",
        });
      });
      await wire.send({ type: "signed", commit });
    };
    const daemon = await this.daemon();
    try {
      return await spinner.during(daemon.call(name, input, listen));
    } catch (error) {
      if (errorCode(error) !== "untrusted" || !this.isInteractive) throw error;
      if (!(await (await import("./commands/trust.ts")).askForTrust(this, false)))
        throw refused("the settings were not trusted");
      return spinner.during(daemon.call(name, input, listen));
    }
  }

  private async ensureDaemon({ store, project }: Reader): Promise<void> {
    const any = (condition: string): boolean => store.db.query(`SELECT 1 FROM tasks WHERE ${condition}`).get() !== null;
    // A queued task may wait for a key, which only a real request hands over.
    if (!any("status = 'queued'")) {
      if (!any("status = 'working'") && !any("intent IS NOT NULL")) return;
      if (await (await import("../daemon/probe.ts")).isListening(project)) return;
    }
    await (await this.daemon()).start();
  }

  private painterFor(fd: number): Paint {
    return painter(!this.env.NO_COLOR && this.canRedraw(fd));
  }
}
