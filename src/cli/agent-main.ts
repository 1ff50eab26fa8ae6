import { errorText } from "../common/errors.ts";
import { BUILD, VERSION } from "../common/version.ts";

/** `lazy-agent`, the half of the executable that runs in a task's sandbox. */
export async function main([command, argument = ""]: string[]): Promise<void> {
  try {
    switch (command) {
      case "serve":
        return (await import("../supervisor/serve.ts")).superviseSandbox(JSON.parse(argument), process.env);
      case "bridge":
        return (await import("../supervisor/serve.ts")).bridge(argument);
      case "mcp": {
        const [{ serveTools }, { sandboxTools }] = await Promise.all([
          import("../mcp/server.ts"),
          import("../mcp/sandbox-tools.ts"),
        ]);
        await serveTools(sandboxTools(process.env));
        return process.exit(0);
      }
      case "--version":
        return console.log(`lazy-agent ${VERSION} (${BUILD})`);
      default:
        console.error(
          "lazy starts lazy-agent in each task's sandbox. There, `lazy-agent mcp` serves the task's tools.",
        );
        process.exit(2);
    }
  } catch (error) {
    console.error(`error: ${errorText(error)}`);
    process.exit(1);
  }
}
