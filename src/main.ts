import { basename } from "node:path";

/** One executable has two names. It loads only the half that its file's name asks for. */
const { main } = basename(process.execPath).startsWith("lazy-agent")
  ? await import("./cli/agent-main.ts")
  : await import("./cli/main.ts");

await main(process.argv.slice(2));
