import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { AgentTerminal } from "../support/agent-terminal.ts";
import { LAZY } from "../support/binary.ts";
import { fillStore, SEARCH_WORDS } from "../support/large-store.ts";
import { MODEL_KEY, type TestProject } from "../support/project.ts";
import { startByHand } from "./contenders.ts";
import { printTable, ratio, rounds, type Samples, spread, time } from "./figures.ts";
import { agentScript, benchProject, exec, stamp } from "./setup.ts";

const COUNT = 15;
const STAMP = "echo STAMP start $(date +%s%3N)";
const HEADER = ["What", "lazy", "Beside", "Its time", "Ratio"];

const row = (what: string, own: Samples, beside: string, other: Samples) => [
  what,
  spread(own),
  beside,
  spread(other),
  ratio(own, other),
];

const dockerVersion = () => time(() => exec(["docker", "version"]));

/** From a command's start to the stamp that its program prints. */
async function toStamp(run: () => Promise<string>) {
  const began = Date.now();
  return stamp(await run(), "start") - began;
}

/** Milliseconds to the first byte of each of some requests, as curl in the container sees them. */
async function curlTimes(run: (script: string) => Promise<string>, url: string, key: string, body: string) {
  const one = `curl -sf -o /dev/null -w '%{time_starttransfer}\\n' -H "x-api-key: ${key}" -H 'content-type: application/json' -d '${body}' "${url}"`;
  const lines = (await run(`for i in $(seq ${COUNT + 1}); do ${one} || exit 1; done`)).trim().split("\n");
  return lines.slice(1).map((seconds) => Number(seconds) * 1000);
}

/** The agent's own start-up is not lazy's, so a script that only stamps takes its place. */
async function toPairing(p: TestProject) {
  const script = `rm /usr/local/bin/claude; printf '#!/bin/sh\\n%s\\n' '${STAMP}' | install /dev/stdin /usr/local/bin/claude`;
  await p.lazy("shell", "claude", "--", "sudo", "sh", "-c", script);
  const pair = async () => {
    using terminal = new AgentTerminal(p, ["pair", "claude", "--no-summary"]);
    await terminal.child.exited;
    return terminal.text;
  };
  return (await rounds(COUNT, { pair: () => toStamp(pair) })).pair;
}

async function overTheLink(p: TestProject, version: Samples) {
  const inside = (script: string) => p.lazy("shell", "claude", "--", "sh", "-c", script);
  const message = JSON.stringify({ model: "m", stream: true, messages: [{ role: "user", content: "Hello" }] });
  const tool = await curlTimes(
    inside,
    "$LAZY_URL/lazy/tools",
    "$LAZY_TOKEN",
    '{"name":"lazy_show","input":{"task":"claude"}}',
  );
  const proxied = await curlTimes(inside, "$LAZY_URL/v1/messages", "$LAZY_TOKEN", message);
  const direct = await curlTimes(
    (script) => exec(["sh", "-c", script]),
    `${p.model.url.origin}/v1/messages`,
    MODEL_KEY,
    message,
  );
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: LAZY, args: ["mcp"], cwd: p.root, env: p.env }));
  const { mcp } = await rounds(COUNT, {
    mcp: () => time(() => client.callTool({ name: "lazy_show", arguments: { task: "claude" } })),
  });
  await client.close();
  return [
    row("`lazy_show` from a container", tool, "`docker version`", version),
    row("`lazy_show` through `lazy mcp`", mcp, "`docker version`", version),
    row(
      "The proxy's added time to first byte",
      proxied.map((ms, index) => ms - direct[index]),
      "`docker version`",
      version,
    ),
  ];
}

/** Follow-up turns and other steps on a running task. */
export async function benchSteps() {
  await using p = await benchProject(100);
  await p.task("t", "true");
  const { id } = await startByHand(p, "hand");
  const exits: Samples = [];
  const r = await rounds(COUNT, {
    unblock: (round) =>
      toStamp(async () => {
        const output = await p.lazy("unblock", "t", "-m", agentScript(`f${round}`), "--wait");
        exits.push(Date.now() - stamp(output, "exit"));
        return output;
      }),
    shell: () => toStamp(() => p.lazy("shell", "t", "--", "sh", "-c", STAMP)),
    execStart: () => toStamp(() => exec(["docker", "exec", id, "sh", "-c", STAMP])),
    exec: () => time(() => exec(["docker", "exec", id, "true"])),
    doctor: () => time(() => p.lazy("doctor")),
    run: () => time(() => exec(["docker", "run", "--rm", "lazy-runner", "true"])),
    version: dockerVersion,
  });
  await exec(["docker", "rm", "-f", id]);
  await p.task("claude", "Hello", "--agent", "claude-code");
  printTable(`Steps on a running task (${COUNT} rounds)`, HEADER, [
    row("`unblock` to agent running", r.unblock, "`docker exec true`", r.exec),
    row("Agent exit to `wait` returning", exits.slice(1), "`docker exec true`", r.exec),
    row("`shell` to the program running", r.shell, "`docker exec` to the same", r.execStart),
    row("`pair` to the program running", await toPairing(p), "`docker exec` to the same", r.execStart),
    row("`doctor`", r.doctor, "`docker run --rm IMAGE true`", r.run),
    ...(await overTheLink(p, r.version)),
  ]);
}

/** Commands that read, on a large store. */
export async function benchReads() {
  await using p = await benchProject(100);
  fillStore(p.project, { tasks: 10_000, turns: 100_000, open: 50 });
  const [{ code }] = await p.json("list");
  const commands = [
    ["list"],
    ["blocked"],
    ["show", code],
    ["completion", "words", "--", "show", ""],
    ["search", SEARCH_WORDS.usual],
    ["search", SEARCH_WORDS.commonest],
    ["list", "--all"],
  ];
  const timed = Object.fromEntries(commands.map((args) => [args.join(" "), () => time(() => p.lazy(...args))]));
  const { version, ...own } = await rounds(COUNT, { ...timed, version: dockerVersion });
  const rows = Object.entries(own).map(([name, samples]) => row(`\`${name}\``, samples, "`docker version`", version));
  printTable(`Reading 10,000 tasks and 100,000 turns (${COUNT} rounds)`, HEADER, rows);
}
