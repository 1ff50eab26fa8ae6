import { keepEnd } from "../common/text.ts";
import type { Settings } from "../config/schema.ts";
import type { Sandbox } from "../runner/sandbox.ts";
import { mask } from "../secrets/mask.ts";
import type { CheckResult } from "../store/turns.ts";
import type { Core } from "./core.ts";

const KEPT_OUTPUT = 64 << 10;

const NOT_FOUND_HINT = `lazy: exit code 127 means that a program was not found, so nothing was checked.
The default image has no node, which scripts in node_modules/.bin need. Install it in the project's Dockerfile, or run the tool's own file with bun.`;

export interface CheckContext {
  sandbox: Sandbox;
  settings: Settings;
  secrets: string[];
  progress(line: string): void;
  signal: AbortSignal;
}

/** Runs one of the project's checks in a sandbox; undefined if it has no such check. Only exit code 0 passes. */
export async function runCheck(name: CheckResult["name"], context: CheckContext): Promise<CheckResult | undefined> {
  const { sandbox, settings, secrets, progress, signal } = context;
  const command = settings.checks[name];
  if (!command) return undefined;
  progress(`Running the ${name} check: ${command.trim().replace(/\s*\n\s*/g, " ")}`);
  const began = performance.now();
  const timeoutMs = settings.checks.timeout_minutes * 60_000;
  const { code, output, timedOut } = await sandbox.call(
    "run",
    { argv: ["sh", "-c", command], env: {}, timeoutMs },
    signal,
  );
  const status = timedOut ? "timed-out" : code === 0 ? "passed" : code === 127 ? "did-not-run" : "failed";
  const shown = keepEnd(mask(output, secrets), KEPT_OUTPUT) + (status === "did-not-run" ? NOT_FOUND_HINT : "");
  return { name, command, status, exitCode: code, output: shown, durationMs: Math.round(performance.now() - began) };
}

/** Runs `setup` unless it has passed in this sandbox. */
export async function ensureSetup(core: Core, id: string, context: CheckContext): Promise<CheckResult | undefined> {
  if (core.store.tasks.get(id).prepared === (context.settings.checks.setup ?? null)) return undefined;
  const result = await runCheck("setup", context);
  if (result?.status === "passed") core.store.tasks.update(id, { prepared: result.command });
  return result;
}

/** Such as "the post_turn check failed (exit 1)". */
export function describeCheck({ name, status, exitCode }: CheckResult): string {
  const code = status === "passed" || status === "timed-out" || exitCode === null ? "" : ` (exit ${exitCode})`;
  return `the ${name} check ${status.replaceAll("-", " ")}${code}`;
}

/** A check that did not pass, for its agent. */
export function checkReport(result: CheckResult): string {
  return `\`${result.command}\`: ${describeCheck(result)}.\n${keepEnd(result.output, 6000)}`.trimEnd();
}
