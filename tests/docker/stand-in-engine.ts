import { afterAll } from "bun:test";
import { join } from "node:path";
import { scratchDir } from "../support/scratch.ts";

/** Answers as engines do that the test machine does not have. `handle` gets what is not /version or /info. */
export function standInEngine({ version = {}, info = {}, handle = (_request) => Response.json({}) } = {}) {
  const socket = join(scratchDir(), "docker.sock");
  const server = Bun.serve({
    unix: socket,
    fetch(request) {
      if (request.url.endsWith("/_ping"))
        return new Response("OK", { headers: { "Api-Version": "1.47", Ostype: "linux" } });
      if (request.url.endsWith("/version")) return Response.json({ Version: "27.0.0", ApiVersion: "1.47", ...version });
      if (!request.url.endsWith("/info")) return handle(request);
      return Response.json({ OSType: "linux", Architecture: "x86_64", OperatingSystem: "Debian", ...info });
    },
  });
  afterAll(() => server.stop(true));
  return { server, env: { DOCKER_HOST: `unix://${socket}` } };
}
