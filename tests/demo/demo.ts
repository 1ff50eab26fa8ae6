import { connectEngine } from "../../src/docker/engine.ts";
import { LAZY } from "../support/binary.ts";

/** `bun run demo`: one bug from report to merge, with a script as the agent. It needs no key, and passes none on. */
const engine = await connectEngine(process.env).catch(() => undefined);
process.env.DOCKER_HOST = engine?.host ?? "";
const { TestProject } = await import("../support/project.ts");

const FILES = {
  "mean.sh":
    '#!/bin/sh\n# Prints the mean of its arguments.\nsum=0\nfor n in "$@"; do sum=$((sum + n)); done\necho $((sum / ($# + 1)))\n',
  "test.sh":
    '#!/bin/sh\nset -e\ngot=$(sh mean.sh 2 4 6)\n[ "$got" = 4 ] || { echo "the mean of 2 4 6 is 4, not $got"; exit 1; }\n',
};

const AGENT = `
case $(cat) in
*empty*)
  awk '/^sum=0/ { print "[ $# -gt 0 ] || { echo 0; exit; }" } { print }' mean.sh > new && mv new mean.sh
  echo '[ "$(sh mean.sh)" = 0 ]' >> test.sh
  git commit -qam "Cover the empty case"
  echo "With no arguments it divided by zero. It now prints 0, and a test covers that." ;;
*)
  sed 's/($# + 1)/$#/' mean.sh > new && mv new mean.sh
  git commit -qam "Divide by the count"
  echo "mean.sh divided by one more than the count. Fixed." ;;
esac`;

const CONFIG = `[agents.script]\nharness = "command"\ncommand = ${JSON.stringify(["sh", "-c", AGENT])}\n[checks]\npost_turn = "sh test.sh"`;

await using demo = new TestProject({
  runner: engine ? "docker" : "host-process",
  agent: "script",
  files: FILES,
  config: CONFIG,
});
// Ctrl-C ends the running command, whose failure then leads to the clean-up.
process.on("SIGINT", () => {});
const env = { ...demo.env, TERM: process.env.TERM, NO_COLOR: process.env.NO_COLOR, GIT_PAGER: "cat" };

async function show(program: string, ...args: string[]) {
  console.log(`\n$ ${[program, ...args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg))].join(" ")}`);
  const argv = [program === "lazy" ? LAZY : program, ...args];
  return (await Bun.spawn(argv, { cwd: demo.root, env, stdio: ["ignore", "inherit", "inherit"] }).exited) === 0;
}

async function must(program: string, ...args: string[]) {
  if (!(await show(program, ...args))) throw new Error("The demo stopped there.");
}

console.log(
  engine
    ? "The agent runs in a container. The first run builds its image, which takes a minute or two."
    : "No Docker engine answers, so the scripted agent runs on the host-process runner.",
);
await show("sh", "test.sh");
if (!(await show("lazy", "run", "Fix the failing test", "--code", "fix", "--wait"))) {
  const { turns } = await demo.json("show", "fix");
  if (!engine || !/image|build|pull/i.test(turns.at(-1).text)) throw new Error("The demo stopped there.");
  console.log("\nThe image could not be built, so the scripted agent runs on the host-process runner.");
  demo.configure({ runner: "host-process" });
  await must("lazy", "resume", "fix", "--wait");
}
await must("lazy", "unblock", "fix", "-m", "Also cover the empty case", "--wait");
await must("lazy", "diff", "fix");
await must("lazy", "accept", "fix");
await must("git", "log", "--oneline");
await must("sh", "test.sh");
console.log("\nThe test passes, and the fix is one commit on main. The sample project is now removed.");
