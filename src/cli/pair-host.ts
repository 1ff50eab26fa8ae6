import { statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { ASK_ARGS, claudeCode, permissionArgs, toolsOption } from "../agents/claude-code.ts";
import { MODEL_RETRIES } from "../agents/launch.ts";
import { errorCode, errorText, failed, refused } from "../common/errors.ts";
import { readText, unlessMissing } from "../common/files.ts";
import { inspectSettings, resolveProfile } from "../config/settings.ts";
import type { Transcript } from "../tasks/capture.ts";
import { readSummary, SUMMARY_TIMEOUT_MS, type Summary, summaryPrompt, wasSpokenIn } from "../tasks/pair-summary.ts";
import type { Cli } from "./cli.ts";
import { reportPairing, takingOver } from "./commands/pair.ts";

/** In a folder that an agent wrote, only the user's own settings, hooks, instructions and servers are loaded. */
const OWN_SETTINGS_ONLY = ["--setting-sources=user", "--strict-mcp-config"];

/** A relative `core.hooksPath`, as husky sets it, names files that the agent wrote. */
const NO_GIT_HOOKS = "'core.hooksPath=/dev/null' 'core.fsmonitor=false'";

const UNSANDBOXED = "Claude Code will run on your machine, outside any container, with your files and credentials.";
const NO_PROMPTS = "Permission prompts are off: it can do anything that you can, without asking.";

interface HostSession {
  cwd: string;
  args: string[];
  autonomous: boolean;
  isAgentWritten: boolean;
}

/** A relative entry of PATH would be looked up in a folder that an agent wrote. */
const absolutePath = ({ env }: Cli): string => (env.PATH ?? "").split(":").filter(isAbsolute).join(":");

function findClaude(cli: Cli): string {
  const claude = Bun.which("claude", { PATH: absolutePath(cli) });
  if (claude) return claude;
  throw refused("--host needs Claude Code on your machine, and `claude` is not on PATH", {
    hint: "Install it, or pair in a task's container with `lazy pair <task>`.",
  });
}

/** Runs Claude Code as an ordinary child on this terminal. lazy outlives its signals, so as to record the session. */
async function runClaude(cli: Cli, { cwd, args, autonomous, isAgentWritten }: HostSession): Promise<number> {
  if (autonomous) cli.note(NO_PROMPTS);
  const gitSettings = [cli.env.GIT_CONFIG_PARAMETERS, NO_GIT_HOOKS].filter(Boolean).join(" ");
  const env = isAgentWritten ? { ...cli.env, PATH: absolutePath(cli), GIT_CONFIG_PARAMETERS: gitSettings } : cli.env;
  const argv = [findClaude(cli), ...permissionArgs(autonomous), ...(isAgentWritten ? OWN_SETTINGS_ONLY : []), ...args];
  const child = Bun.spawn(argv, { cwd, env, stdio: ["inherit", "inherit", "inherit"] });
  const ignore = (): void => {};
  const passOn = (signal: NodeJS.Signals): void => child.kill(signal);
  process.on("SIGINT", ignore).on("SIGHUP", passOn).on("SIGTERM", passOn);
  return child.exited.finally(() => process.off("SIGINT", ignore));
}

/** Reads the sessions of the user's own Claude Code that were written `since` then, and that `isWanted`. */
function readSessions(cli: Cli, since: number, isWanted: (session: string, folder: string) => boolean): Transcript[] {
  const cwd = join(cli.env.CLAUDE_CONFIG_DIR || join(cli.env.HOME ?? homedir(), ".claude"), "projects");
  const paths = unlessMissing(() => [...new Bun.Glob("*/*.jsonl").scanSync({ cwd, absolute: true })]) ?? [];
  return paths
    .map((path) => ({ path, session: basename(path, ".jsonl") }))
    .filter(({ path, session }) => isWanted(session, basename(dirname(path))) && statSync(path).mtimeMs >= since)
    .map(({ path, session }) => ({
      session,
      entries: claudeCode.conversation?.transcript?.(readText(path) ?? "") ?? [],
    }));
}

/** With the user's own Claude Code, whose login lazy may not have. */
async function summarizeOnHost(cli: Cli, prompt: string): Promise<Summary> {
  const child = Bun.spawn([findClaude(cli), ...ASK_ARGS], {
    cwd: cli.project.root,
    env: { CLAUDE_CODE_MAX_RETRIES: String(MODEL_RETRIES), ...cli.env },
    stdio: [Buffer.from(prompt), "pipe", "ignore"],
    timeout: SUMMARY_TIMEOUT_MS,
  });
  const [output] = await Promise.all([new Response(child.stdout).text(), child.exited]);
  return readSummary(claudeCode, output, {
    code: child.exitCode,
    signal: child.signalCode ? String(child.signalCode) : null,
  });
}

/** Claude Code's terminal opens without a word when a tool server is dead, so it is tried first. */
async function assertTools(cli: Cli, argv: string[]): Promise<void> {
  const child = Bun.spawn(argv, { cwd: cli.project.root, env: cli.env, stdio: ["ignore", "ignore", "pipe"] });
  if ((await child.exited) === 0) return;
  throw failed("the lazy_* tools did not start, so no session was opened", {
    details: [await new Response(child.stderr).text()],
  });
}

async function assertClaudeTask(cli: Cli, name: string): Promise<void> {
  const task = (await cli.reader()).store.tasks.resolve(name);
  if (resolveProfile(inspectSettings(cli.project).settings, task).harness === "claude-code") return;
  throw refused(`--host is for claude-code only, and the agent of ${task.code} is ${task.agent}`, {
    hint: `Run \`lazy pair ${task.code}\` to pair in its container.`,
  });
}

export async function pairOnHost(
  cli: Cli,
  task: string,
  options: { autonomous: boolean; yes: boolean; summary: boolean },
): Promise<number> {
  await assertClaudeTask(cli, task);
  findClaude(cli);
  const pairing = await takingOver(cli, options.yes, (stop) => cli.call("beginHostPairing", { task, stop }));
  const { turn, code, worktree } = pairing;
  const [since, id] = [Date.now(), crypto.randomUUID()];
  const tools = { command: process.execPath, args: ["pair-tools", code], env: {}, names: [] };
  const problems: string[] = [];
  let transcripts: Transcript[] = [];
  let summary: Summary | undefined;
  let exitCode = 1;
  try {
    await assertTools(cli, [tools.command, ...tools.args]);
    cli.note(`${UNSANDBOXED}
It starts a fresh session that knows the goal and the files of ${code}. It will not remember the task's turns, and
loads none of the worktree's settings, hooks or instructions: an agent could have written them.
The task's next turn will be told ${options.summary ? "this session's summary" : "only that you paired"}.`);
    const args = ["--session-id", id, "--append-system-prompt", pairing.instructions, toolsOption(tools)];
    exitCode = await runClaude(cli, { cwd: worktree, args, autonomous: options.autonomous, isAgentWritten: true });
    const own = worktree.replace(/[^a-zA-Z0-9]/g, "-");
    transcripts = readSessions(cli, since, (session, folder) => session === id || folder === own);
    const entries = transcripts.flatMap((each) => each.entries).filter(({ at }) => at === null || at >= since);
    if (options.summary && wasSpokenIn(entries))
      summary = await summarizeOnHost(cli, summaryPrompt(pairing.goal, entries));
  } catch (error) {
    problems.push(errorText(error));
  }
  reportPairing(cli, await cli.call("endHostPairing", { turn, transcripts, summary, problems }));
  return exitCode;
}

export async function pairBranchless(
  cli: Cli,
  { resume, ...options }: { autonomous: boolean; resume: string | undefined; isAgentWritten: boolean },
): Promise<number> {
  findClaude(cli);
  cli.note(`${UNSANDBOXED}\nThere is no task, worktree or review: it edits ${cli.cwd} directly.`);
  if (options.isAgentWritten)
    cli.note("This is a task's branch, so its settings, hooks and instructions are not loaded.");
  const [since, id] = [Date.now(), resume ?? crypto.randomUUID()];
  const args = [`--${resume ? "resume" : "session-id"}=${id}`];
  const exitCode = await runClaude(cli, { ...options, cwd: cli.cwd, args });
  try {
    const transcripts = readSessions(cli, since, (session) => session === id);
    if (transcripts.length === 0) return exitCode;
    for (const problem of await cli.call("captureHostSession", { transcripts })) cli.note(problem);
  } catch (error) {
    // Outside a repository there is no store.
    if (errorCode(error) !== "no-repository") cli.note(`The conversation could not be captured: ${errorText(error)}`);
  }
  cli.note(`Go on with \`lazy pair --host --no-task --resume ${id}\`.`);
  return exitCode;
}
