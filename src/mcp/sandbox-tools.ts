import type { Env } from "../common/env.ts";
import { failed, usage } from "../common/errors.ts";
import type { ToolSource } from "./server.ts";

/** The tools of the task whose sandbox this is, by way of its supervisor. */
export function sandboxTools({ LAZY_URL: url, LAZY_TOKEN: token }: Env): ToolSource {
  if (!url || !token) throw usage("`lazy-agent mcp` runs inside a task", { hint: "On your machine, use `lazy mcp`." });
  async function ask<T>(init: RequestInit): Promise<T> {
    // `lazy_wait` may take hours, and a proxy from the environment has no way to the sandbox's loopback.
    const options = { ...init, headers: { "x-api-key": token }, timeout: false, proxy: false };
    const response = await fetch(`${url}/lazy/tools`, options as RequestInit);
    if (!response.ok) throw failed(`lazy's tools did not answer: ${await response.text()}`);
    return (await response.json()) as T;
  }
  return {
    list: () => ask({}),
    call: (name, input, signal) => ask({ method: "POST", body: JSON.stringify({ name, input }), signal }),
  };
}
