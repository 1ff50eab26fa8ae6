import { expect, test } from "bun:test";
import { copyFileSync, existsSync, lstatSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { LAZY } from "../support/binary.ts";
import { DOCKER_HOST } from "../support/engine.ts";
import { TestProject, until } from "../support/project.ts";

const ownUid = process.getuid();
const socket = DOCKER_HOST?.startsWith("unix://") ? DOCKER_HOST.slice("unix://".length) : undefined;
const canSwitch = ownUid === 0 && socket && Bun.which("setpriv");

/** Has lazy run as `uid`, a member of the engine's group, in a project of that user's. */
function runAs(p: TestProject, uid: number) {
  const lazy = join(p.dir, "lazy");
  copyFileSync(LAZY, lazy);
  Bun.spawnSync(["chown", "-R", `${uid}:${uid}`, p.dir]);
  const switchUser = ["setpriv", `--reuid=${uid}`, `--regid=${uid}`, `--groups=${statSync(socket).gid}`];
  p.spawn = (args) =>
    Bun.spawn([...switchUser, lazy, ...args], { cwd: p.root, env: p.env, stdio: ["ignore", "pipe", "pipe"] });
}

test.skipIf(!DOCKER_HOST).each(canSwitch ? [0, 501, 1000, 1001] : [ownUid])(
  "R7: with uid %d the agent is `user` with sudo, and the user owns and can remove what it made",
  async (uid) => {
    await using p = new TestProject({ runner: "docker", docker: 'network = "none"' });
    if (uid !== ownUid) runAs(p, uid);
    const { turns, worktree } = await p.task(
      "fix",
      `set -e; id -un; touch ~/home-is-writable; sudo mkdir -m 700 made; sudo touch made/file; sudo git add made; sudo git commit -qm Root`,
    );
    expect(turns.at(-1).text.trim()).toBe("user");
    expect(["made", "made/file"].map((path) => lstatSync(join(worktree, path)).uid)).toEqual([uid, uid]);
    await p.lazy("shell", "fix", "--", "sh", "-c", "sudo mkdir -m 0 locked");
    await p.lazy("accept", "fix");
    expect(existsSync(join(p.root, "made/file"))).toBe(true);
    await until(
      "the worktree's removal",
      () => !existsSync(worktree) && readdirSync(p.project.worktreesDir).length === 1,
    );
  },
  120_000,
);
