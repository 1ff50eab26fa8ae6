import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { containerTest } from "../support/engine.ts";
import { TestProject } from "../support/project.ts";
import { git, makeRepo, writeFiles } from "../support/scratch.ts";
import { addSubmodule } from "../support/task-tree.ts";

const update = (dir) =>
  git(dir, "-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive");
const commitAll = (dir, message) =>
  git(dir, "-c", "user.name=Person", "-c", "user.email=p@example.com", "commit", "-qam", message);
const read = (...path) => readFileSync(join(...path), "utf8");

for (const [runner, check] of [
  ["host-process", test],
  ["docker", containerTest],
] as const) {
  check(
    `R1, L11 (${runner}): nested submodules work on both sides, and their commits reach the project`,
    async () => {
      await using p = new TestProject({ runner, docker: 'network = "none"' });
      addSubmodule(makeRepo(join(p.dir, "lib"), { "lib.txt": "one\n" }), join(p.dir, "inner"), "inner");
      addSubmodule(p.root, join(p.dir, "lib"), "vendor/my lib");
      update(p.root);
      const [own, lib] = [join(p.root, "vendor/my lib"), join(p.worktree("fix"), "vendor/my lib")];
      git(own, "remote", "set-url", "origin", "https://user:sub-token@example.invalid/lib");

      const first = await p.task(
        "fix",
        `set -e; test -z "$(git status --porcelain)"; git submodule status --recursive; cd "vendor/my lib"
         ${runner === "docker" ? 'test -z "$(git config --list | grep sub-token)"' : ""}
         echo stashed >> lib.txt; git stash -q; echo two >> lib.txt; git commit -qam Two; echo left >> inner/lib.txt`,
      );
      expect(first.turns.at(-1).text).toMatch(/^ ?\w+ vendor\/my lib.*\n \w+ vendor\/my lib\/inner/);
      expect(git(p.worktree("fix"), "status", "--porcelain")).toBe("");
      expect(git(lib, "log", "--format=%s", "-2")).toBe("Save uncommitted work\nTwo");

      writeFiles(lib, { "lib.txt": "one\ntwo\nperson\n" });
      commitAll(lib, "By a person");
      await p.lazy(
        "unblock",
        "fix",
        "--wait",
        "-m",
        'cd "vendor/my lib"; git log -1 --format=%s; git status --porcelain',
      );
      expect((await p.json("show", "fix")).turns.at(-1).text.trim()).toBe("By a person");

      writeFiles(lib, { "inner/new.txt": "uncommitted\n" });
      await p.lazy("accept", "fix");
      await p.lazy("daemon", "stop");
      for (const dir of [own, join(own, "inner")]) git(dir, "gc", "-q", "--prune=now");
      update(p.root);
      expect([read(own, "lib.txt"), read(own, "inner/lib.txt"), read(own, "inner/new.txt")]).toEqual([
        "one\ntwo\nperson\n",
        "one\nleft\n",
        "uncommitted\n",
      ]);
      expect(git(own, "log", "--glob=refs/lazy", "--format=%s")).toContain("WIP on");
    },
    120_000,
  );
}

containerTest(
  "a sync, clean or not, takes submodules along and never undoes the target's update",
  async () => {
    await using p = new TestProject({ runner: "docker", docker: 'network = "none"' });
    addSubmodule(p.root, join(p.dir, "lib"), "lib");
    addSubmodule(p.root, join(p.dir, "old"), "old");
    const bump = (text) => {
      writeFiles(p.root, { "lib/lib.txt": text });
      commitAll(join(p.root, "lib"), text);
      commitAll(p.root, "Update lib");
    };
    await p.task("fix", "echo task > README.md");
    bump("two\n");
    addSubmodule(p.root, join(p.dir, "new"), "new");
    p.git("rm", "-q", "old");
    commitAll(p.root, "Drop old");
    await p.lazy("sync", "fix");
    await p.lazy(
      "unblock",
      "fix",
      "--wait",
      "-m",
      "cat lib/lib.txt; git -C new log --format=%s; git status --porcelain",
    );
    expect((await p.json("show", "fix")).turns.findLast(({ role }) => role === "agent").text.trim()).toBe("two\nStart");

    writeFiles(p.root, { "README.md": "target\n" });
    bump("three\n");
    await p.lazy("shell", "fix", "--", "true");
    await p.lazy(
      "unblock",
      "fix",
      "--wait",
      "-m",
      "git merge main; echo both > README.md; git commit -qm Merge README.md -i",
    );
    expect(read(p.worktree("fix"), "lib/lib.txt")).toBe("three\n");
    await p.lazy("accept", "fix");
    expect(p.git("show", "--name-only", "--format=")).toBe("README.md");
  },
  120_000,
);

containerTest(
  "L11: work in a submodule that the user never initialised is refused until they do, then lands",
  async () => {
    await using p = new TestProject({ runner: "docker", docker: 'network = "none"' });
    addSubmodule(p.root, join(p.dir, "lib"), "lib");
    git(join(p.dir, "lib"), "bundle", "create", "-q", join(p.root, "lib.bundle"), "--all");
    p.git("add", "lib.bundle");
    commitAll(p.root, "Add a source that needs no network");
    p.git("submodule", "deinit", "-q", "lib");
    Bun.spawnSync(["rm", "-rf", join(p.root, ".git/modules")]);

    await p.task(
      "fix",
      `set -e; git config submodule.lib.url "$PWD/lib.bundle"; git -c protocol.file.allow=always submodule update -q; echo two >> lib/lib.txt`,
    );
    expect(git(join(p.worktree("fix"), "lib"), "status", "--porcelain")).toBe("");
    expect(await p.refused("accept", "fix")).toContain("git submodule update --init");
    update(p.root);
    await p.lazy("accept", "fix");
    update(p.root);
    expect(read(p.root, "lib/lib.txt")).toBe("one\ntwo\n");
  },
  120_000,
);

test("a task's .gitmodules cannot name another clone that lies in the project", async () => {
  await using p = new TestProject({ files: { ".gitignore": "private/\n" } });
  const secret = git(makeRepo(join(p.root, "private"), { "secret.txt": "x" }), "rev-parse", "HEAD");
  await p.task(
    "fix",
    `mkdir private; git config -f .gitmodules submodule.p.path private; git add .gitmodules
     git update-index --add --cacheinfo 160000,${secret},private; git commit -qm Claim`,
  );
  await p.task("child", "true", "--parent", "fix");
  expect(readdirSync(join(p.worktree("child"), "private"))).toEqual([]);
  expect(existsSync(join(p.root, "private/.git/refs/lazy"))).toBe(false);
}, 60_000);

containerTest(
  "a task goes on after the repository was moved, with its uncommitted edits and submodules",
  async () => {
    await using p = new TestProject({ runner: "docker", docker: 'network = "none"' });
    addSubmodule(p.root, join(p.dir, "lib"), "lib");
    await p.task("fix", "echo two >> lib/lib.txt");
    writeFiles(p.worktree("fix"), { "edit.txt": "uncommitted\n" });
    await p.lazy("daemon", "stop");
    renameSync(p.root, `${p.root}-moved`);
    p.root += "-moved";
    await p.lazy("unblock", "fix", "--wait", "-m", "echo three >> lib/lib.txt && git -C lib commit -qam Three");
    await p.lazy("accept", "fix");
    update(p.root);
    expect([read(p.root, "edit.txt"), read(p.root, "lib/lib.txt")]).toEqual(["uncommitted\n", "one\ntwo\nthree\n"]);
  },
  120_000,
);
