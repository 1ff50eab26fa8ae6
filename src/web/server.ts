import type { Core } from "../tasks/core.ts";

export async function dashboardLink(_core: Core): Promise<string> {
  throw new Error("TODO");
}
