import { type Check, ok } from "../check.ts";

export const engine: Check = {
  name: "engine",
  async run({ connect }) {
    if (!connect) return ok("not needed: the host-process runner uses no container");
    const { version, apiVersion, arch, host, rootless, desktop } = await connect();
    const traits = [`API ${apiVersion}`, arch, rootless && "rootless", desktop && "Docker Desktop"].filter(Boolean);
    return ok(`Docker ${version} (${traits.join(", ")}) at ${host}`);
  },
};
