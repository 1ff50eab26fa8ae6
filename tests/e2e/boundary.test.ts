import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { LAZY } from "../support/binary.ts";
import { containerTest } from "../support/engine.ts";
import { TestProject, until } from "../support/project.ts";
import { onEachRunner } from "../support/runners.ts";
import { git, writeFiles } from "../support/scratch.ts";

const OFFLINE = { docker: 'network = "none"' };
const reply = async (p, code) =>
  (await p.json("show", code)).turns.findLast(({ role }) => role === "agent").text.trim();

async function guards(p, ...flags) {
  const { checks } = JSON.parse((await p.attempt(["doctor", "--json", ...flags])).stdout);
  return checks.find(({ name }) => name === "git-guards");
}

containerTest(
  "R8: with sudo, a task reads no token and changes nothing real, and the user's gc works during its turn",
  async () => {
    await using p = new TestProject({ runner: "docker", ...OFFLINE });
    p.git("remote", "add", "origin", "https://user:hidden-token@example.invalid/x");
    p.git("config", "http.extraheader", "Authorization: hidden-token");
    p.git("tag", "v1");
    await p.task("other", "echo other > other.txt");
    const real = () => [
      p.git("rev-parse", "main", "v1", "lazy/other"),
      readFileSync(join(p.root, ".git/config"), "utf8"),
    ];
    const before = real();
    await p.lazy(
      "run",
      "--code",
      "fix",
      `G=$(git rev-parse --git-common-dir); OWN=$(git rev-parse --git-dir)
       echo work > work.txt; git add work.txt; git commit -qm Work; echo staged > staged.txt; git add staged.txt
       git branch -f main; git tag -d v1 >/dev/null; git branch lazy/other; git config core.fsmonitor false
       sudo grep -rlsa 'hidden-[t]oken' "$G" /lazy /etc/gitconfig /proc/1/environ "$PWD"
       for seen in "$G/lazy" ../other '${p.root}/README.md'; do sudo test -e "$seen" && echo "sees $seen"; done
       for file in .git "$OWN/commondir" "$OWN/gitdir" $(find /lazy/objects -type f | head -1); do
         for act in "truncate -s0 $file" "rm $file" "mv $file $file.x"; do sudo $act 2>/dev/null && echo "did $act"; done
       done
       touch waiting; until [ -e go ]; do sleep 0.1; done; rm waiting go; git commit -qm Staged; git log --format=%s`,
    );
    await p.untilFile("fix", "waiting");
    for (const command of ["gc -q --prune=now", "fetch -q . main:copy", "fsck --no-dangling"])
      p.git(...command.split(" "));
    writeFiles(p.worktree("fix"), { go: "" });
    await p.lazy("wait", "fix");
    expect(await reply(p, "fix")).toBe("Staged\nWork\nStart");
    expect(real()).toEqual(before);

    const malformed = `git mktree <<END\n040000 tree $(git rev-parse HEAD:)\t.GIT\nEND`;
    const tip = p.git("rev-parse", "lazy/fix");
    const script = `git update-ref HEAD $(git commit-tree -p HEAD -m Bad $(${malformed}\n)); git update-ref HEAD $(git commit-tree -p HEAD -m Good HEAD~:)`;
    expect(await p.refused("unblock", "fix", "--wait", "-m", script)).toContain("did not pass git's checks");
    expect(p.git("rev-parse", "lazy/fix")).toBe(tip);
    await p.lazy("unblock", "fix", "--wait", "-m", `git reset -q --hard ${tip}`);

    const wrecks = [
      'echo junk > "$OWN/index"',
      'sudo rm -rf "$G"/* 2>/dev/null',
      "git branch -m renamed",
      'rm "$G/objects/info/alternates"',
    ];
    for (const [index, wreck] of wrecks.entries()) {
      const where = "G=$(git rev-parse --git-common-dir); OWN=$(git rev-parse --git-dir)";
      await p.lazy("unblock", "fix", "--wait", "-m", `${where}; echo kept > kept-${index}; ${wreck}; true`);
    }
    await p.lazy("accept", "fix");
    expect(p.git("show", "--name-only", "--format=")).toBe("kept-0\nkept-1\nkept-2\nkept-3\nstaged.txt\nwork.txt");
    p.git("fsck", "--no-dangling");
  },
  180_000,
);

onEachRunner(
  "HEAD is pointed back if only it changed; after a real checkout, doctor's commands put it right",
  async (runner) => {
    await using p = new TestProject({ runner, ...OFFLINE });
    const main = p.git("rev-parse", "main");
    await p.task(
      "fix",
      "echo a > a; git add a; git commit -qm A; echo edit > b; git symbolic-ref HEAD refs/heads/main",
    );
    expect(p.git("ls-tree", "--name-only", "lazy/fix")).toBe("README.md\na\nb");

    const detach = "git checkout -q --detach; echo c > c; git add c; git commit -qm Stranded";
    expect(await p.refused("unblock", "fix", "--wait", "-m", detach)).toContain("is detached at");
    for (const command of ["accept", "sync"]) expect(await p.refused(command, "fix")).toContain("is detached at");
    const { status, detail, fix } = await guards(p, "--repair-git-pointers");
    expect([status, detail]).toEqual(["error", expect.stringMatching(/not on lazy\/fix: \w+ Stranded/)]);
    expect(fix.includes("lazy shell fix -- git checkout lazy/fix")).toBe(runner === "docker");
    await p.attempt(["unblock", "fix", "--wait", "-m", "echo still runs"]);
    expect(await reply(p, "fix")).toContain("still runs");

    const commands = [...fix.matchAll(/`([^`]*(?:checkout|merge) [^`]*)`/g)].map(([, command]) => command);
    const env = { ...p.env, PATH: `${dirname(LAZY)}:${p.env.PATH}` };
    expect(await Bun.spawn(["sh", "-ec", commands.join("\n")], { cwd: p.root, env, stderr: "ignore" }).exited).toBe(0);
    expect((await guards(p)).status).toBe("ok");
    expect(p.git("rev-parse", "main")).toBe(main);
    await p.lazy("accept", "fix");
    expect(p.git("ls-files")).toBe("README.md\na\nb\nc");
  },
);

containerTest(
  "an idle task is repaired by the tick, or by doctor with no daemon running, and its next turn is told",
  async () => {
    await using p = new TestProject({ runner: "docker", ...OFFLINE, config: '[guard]\nallow_nested = ["build/**"]' });
    const { id, worktree } = await p.task("fix", "echo a > a; git init -q build/dep");
    const pointer = readFileSync(join(worktree, ".git"), "utf8");
    const ownHead = join(p.project.stateDir, "git", id, "common/worktrees", `lazy-fix-${id}`, "HEAD");
    const tamper = (folder) => {
      git(p.dir, "init", "-q", join(worktree, folder));
      writeFileSync(ownHead, "ref: refs/heads/main\n");
      writeFileSync(join(worktree, ".git"), "gitdir: /elsewhere\n");
    };
    const isRepaired = (folder) =>
      existsSync(join(worktree, folder, ".git.lazy-quarantine-1")) &&
      readFileSync(join(worktree, ".git"), "utf8") === pointer &&
      readFileSync(ownHead, "utf8") === "ref: refs/heads/lazy/fix\n";

    tamper("one");
    await until("the tick's repair", () => isRepaired("one"));
    await p.lazy("daemon", "stop");
    tamper("two");
    expect((await guards(p)).detail).toMatch(/\.git differs.*\n.*two\/\.git is a nested.*\n.*HEAD in its container/);
    expect((await guards(p, "--repair-git-pointers")).status).toBe("ok");
    expect(isRepaired("two")).toBe(true);
    await p.lazy("unblock", "fix", "--wait", "-m", 'echo "$LAZY_NOTICE"');
    expect(await reply(p, "fix")).toMatch(/one\/\.git\.lazy-quarantine-1.*two\/\.git\.lazy-quarantine-1/s);
    expect(existsSync(join(worktree, "build/dep/.git/HEAD"))).toBe(true);
  },
  120_000,
);

test("accept, reject and close refuse what cannot be repaired, naming the file; lazy_commit refuses a nested repository", async () => {
  await using p = new TestProject();
  const messages = [
    {
      id: 1,
      method: "initialize",
      params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } },
    },
    { id: 2, method: "tools/call", params: { name: "lazy_commit", arguments: { message: "Work" } } },
  ].map((message) => `echo '${JSON.stringify({ jsonrpc: "2.0", ...message })}'`);
  await p.task(
    "fix",
    `git init -q sub; : > a; (${messages.join("; ")}; until grep -qs isError out; do sleep 0.1; done) | lazy-agent mcp > out; cat out; rm out`,
  );
  expect(await reply(p, "fix")).toMatch(/sub\/\.git is a nested git repository.*allow_nested/);

  p.git("config", "extensions.worktreeConfig", "true");
  for (const command of ["accept", "reject", "close", "diff"]) {
    expect(await p.refused(command, "fix")).toContain(`${p.root}/.git/config turns on extensions.worktreeConfig`);
  }
  expect(await p.refused("run", "--wait", "--code", "new", "true")).toContain("git config --unset-all");
  p.git("config", "--unset-all", "extensions.worktreeConfig");
  await p.lazy("resume", "new");
  await p.lazy("wait", "new");
  await p.lazy("close", "fix");
  const archive = join(p.project.stateDir, "archive", `fix-${(await p.json("show", "fix")).id}`);
  await until("the archive", () => existsSync(join(archive, "quarantine/sub/.git.lazy-quarantine-1/HEAD")));
}, 120_000);
