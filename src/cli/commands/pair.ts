import { errorCode, errorData, failed, refused, usage } from "../../common/errors.ts";
import { enclosingTask, findCheckout } from "../../config/project.ts";
import { Git } from "../../git/git.ts";
import { currentBranch } from "../../git/refs.ts";
import type { ToolInfo, ToolReply } from "../../link/protocol.ts";
import type { TaskView, TurnView } from "../../operations/views.ts";
import { isFinished } from "../../store/status.ts";
import type { Cli } from "../cli.ts";
import { defineCommand, TASK_ARG, type Values } from "../command.ts";
import { isTerminal, STDIN, STDOUT } from "../output.ts";
import { nextStep, stateLine, turnFacts } from "../present/task.ts";
import { quote } from "../present/text.ts";
import { exitCodeOf, withTerminal } from "../terminal.ts";

const ARGS = {
  task: { ...TASK_ARG, required: false, description: "Default: the task whose branch or worktree you are in" },
  autonomous: { type: "boolean", description: "Turn the agent's permission prompts off" },
  "no-summary": { type: "boolean", description: "Ask the model for no summary at the end" },
  yes: { type: "boolean", alias: "y", description: "Stop a running turn without asking" },
  unlock: { type: "boolean", description: "End a session that outlived its command, and release the task" },
  host: { type: "boolean", description: "Run Claude Code on your machine, with your rights" },
  "no-task": { type: "boolean", description: "With --host: pair in this folder, whatever its branch" },
  resume: { type: "string", description: "With --host and no task: the session of yours to resume" },
} as const;

type Args = Values<typeof ARGS>;

const CLASHES: [keyof Args, (keyof Args)[]][] = [
  ["no-task", ["task", "unlock", "no-summary"]],
  ["unlock", ["host", "autonomous", "resume"]],
  ["resume", ["task"]],
];

function checkFlags(args: Args): void {
  for (const [flag, others] of CLASHES) {
    const other = args[flag] && others.find((name) => args[name]);
    if (other) throw usage(`--${flag} cannot be combined with ${other === "task" ? "a task" : `--${other}`}`);
  }
  if (args["no-task"] && !args.host) {
    throw usage("--no-task needs --host", {
      hint: "With no task there is no container, so the agent runs on your machine.",
    });
  }
}

export function assertTerminal(what: string, hint: string): void {
  if (!isTerminal(STDIN) || !isTerminal(STDOUT)) throw usage(`${what} needs a terminal`, { hint });
}

/** The code of the task whose worktree or branch this is, whether or not the store knows it. */
async function codeHere({ cwd, env }: Cli): Promise<string | undefined> {
  const inside = enclosingTask(cwd, env);
  if (inside) return inside.code;
  const branch = await currentBranch(new Git({ cwd: findCheckout(cwd, env), env }));
  return /^lazy\/(.+)/.exec(branch ?? "")?.[1];
}

async function detectTask(cli: Cli): Promise<string | undefined> {
  const code = await codeHere(cli);
  if (code === undefined) return undefined;
  const task = (await cli.reader()).store.tasks.withCode(code);
  if (task && !isFinished(task.status)) return code;
  throw refused(
    `you are on lazy/${code}, and ${task ? `its task is ${task.status}` : "this project has no such task"}`,
    {
      hint: "Run `lazy pair --host --no-task` to pair in this folder, on your machine.",
    },
  );
}

/** Tries `begin`; if a turn is in the way, offers to stop it. */
export async function takingOver<T>(cli: Cli, yes: boolean, begin: (stop: boolean) => Promise<T>): Promise<T> {
  try {
    return await begin(yes);
  } catch (error) {
    if (errorCode(error) !== "active" || !cli.isInteractive) throw error;
    if (!(await cli.confirm(`${errorData(error).message}. Stop its turn and pair? Its work is kept.`))) throw error;
    return begin(true);
  }
}

export function reportPairing(cli: Cli, task: TaskView & { turn: TurnView }): void {
  const lines = [quote(task.turn.text, cli), ...turnFacts(task.turn, cli), `${stateLine(task, cli.paint)}.`];
  cli.result(task, lines.join("\n"), nextStep(task));
}

async function unlock(cli: Cli, code: string): Promise<void> {
  const task = await cli.call("unlock", { task: code });
  const ended = task.signalled ? "Ended the paired session." : "No paired session was running in the container.";
  const text = `${task.unlocked || task.signalled ? ended : "Nobody was pairing."} ${stateLine(task, cli.paint)}.`;
  cli.result(task, text, nextStep(task));
}

async function pairInSandbox(cli: Cli, task: string, args: Args): Promise<number> {
  const options = { task, autonomous: args.autonomous, summary: !args["no-summary"] };
  const result = await takingOver(cli, args.yes, (stop) =>
    withTerminal(cli, (terminal, listener) => cli.call("pair", { ...options, stop, terminal }, listener)),
  ).catch((error: unknown) => {
    if (errorCode(error) !== "daemon-lost") throw error;
    throw failed("the daemon stopped, which ended the session", {
      hint: `Its commits and conversation are kept. Run \`lazy pair ${task}\` to go on.`,
    });
  });
  reportPairing(cli, result);
  return exitCodeOf(result.exit);
}

export const pair = defineCommand({
  description: "Join a task's agent in its own session and container. Exit the agent to end the pairing.",
  examples: ["lazy pair fix", "lazy pair fix --autonomous", "lazy pair fix --unlock", "lazy pair --host"],
  args: ARGS,
  async run(cli, args) {
    checkFlags(args);
    const task = args["no-task"] ? undefined : (args.task ?? (await detectTask(cli)));
    if (task && args.resume) {
      throw usage(`--resume is for pairing with no task; ${task} resumes its own session`, {
        hint: "Add --host --no-task, or leave it out.",
      });
    }
    if (args.unlock) {
      if (!task) throw usage("--unlock needs a task", { hint: "Run `lazy pair <task> --unlock`." });
      return void (await unlock(cli, task));
    }
    if (!task && !args.host) {
      throw usage("there is no task here, and so no container to pair in", {
        hint: "Name a task, or add --host to run Claude Code on your machine, with your rights.",
      });
    }
    if (task) (await cli.reader()).store.tasks.resolve(task);
    assertTerminal("pairing", "From a script, use `lazy unblock` or `lazy shell`.");
    if (task && !args.host) return pairInSandbox(cli, task, args);
    const { pairOnHost, pairBranchless } = await import("../pair-host.ts");
    const { autonomous, resume, yes } = args;
    if (task) return pairOnHost(cli, task, { autonomous, yes, summary: !args["no-summary"] });
    const isAgentWritten = (await codeHere(cli).catch(() => undefined)) !== undefined;
    return pairBranchless(cli, { autonomous, resume, isAgentWritten });
  },
});

export const pairTools = defineCommand({
  description: "Serve a task's own tools over stdio, to its `lazy pair --host` session.",
  examples: ["lazy pair-tools fix"],
  hidden: true,
  args: { task: TASK_ARG },
  async run(cli, { task }) {
    const [daemon, { serveTools }] = await Promise.all([cli.daemon(), import("../../mcp/server.ts")]);
    await serveTools({
      list: async () => (await daemon.call("hostTool", { task })) as ToolInfo[],
      call: async (name, input, signal) =>
        (await daemon.call("hostTool", { task, name, input }, undefined, signal)) as ToolReply,
    });
  },
});
