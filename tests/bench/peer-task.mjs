// Runs one task with the peer, in the repository of the working directory: node peer-task.mjs IMAGE COMMAND
import { run } from "@ai-hero/sandcastle";
import { docker } from "@ai-hero/sandcastle/sandboxes/docker";

const [imageName, command] = process.argv.slice(2);
const agent = {
  name: "stand-in",
  env: {},
  captureSessions: false,
  buildPrintCommand: () => ({ command }),
  parseStreamLine(line) {
    if (line.startsWith("STAMP")) console.log(line);
    return [];
  },
};

await run({ agent, sandbox: docker({ imageName }), branchStrategy: { type: "merge-to-head" }, prompt: "stand-in" });
