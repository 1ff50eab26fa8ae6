import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../../common/files.ts";
import { count } from "../../common/text.ts";
import { BUILD } from "../../common/version.ts";
import { agentsDir } from "../../runner/agent-binary.ts";
import { type Check, warning } from "../check.ts";

/** Another project's turns may still run a recent one. A daemon that misses its own installs it again. */
const KEPT_MS = 14 * 86_400_000;

export const oldAgents: Check = {
  name: "old-agents",
  async run({ project }) {
    const dir = agentsDir(project.home);
    const others = (unlessMissing(() => readdirSync(dir)) ?? []).filter((name) => !name.startsWith(BUILD));
    const old = others.map((name) => join(dir, name)).filter((path) => Date.now() - statSync(path).mtimeMs > KEPT_MS);
    if (old.length === 0) return undefined;
    const copies = `${count(old.length, "older copy", "older copies")} of lazy-agent in ${dir}`;
    return warning(copies, "`lazy doctor --fix` removes them.", async () => {
      for (const path of old) rmSync(path, { recursive: true, force: true });
      return [`Removed ${copies}`];
    });
  },
};
