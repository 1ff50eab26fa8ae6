import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { archiveQuarantines, inspectTree, repairTree, ScanBudget } from "../../src/guard/guards.ts";
import { moveAside } from "../../src/guard/quarantine.ts";
import { git, writeFiles } from "../support/scratch.ts";
import { addSubmodule, findNested, taskTree } from "../support/task-tree.ts";

const IDLE = { held: false, scan: true };
const bare = (dir) => ({ [`${dir}/HEAD`]: "ref: refs/heads/main\n", [`${dir}/objects/x`]: "", [`${dir}/refs/x`]: "" });

test("finds every shape of repository, moves each aside only when idle, and archives them", async () => {
  const { dir, root, tree } = taskTree({ ".gitignore": "node_modules\n", "src/hooks/use.ts": "code" });
  git(tree.path, "init", "-q", "node_modules/dep");
  writeFiles(tree.path, {
    "upper/.GIT/HEAD": "ref: refs/heads/main\n",
    "file/.git": `gitdir: ${root}/.git\n`,
    ".lazy-task-sandbox/é/.git/config": "",
    "forged.lazy-quarantine-1/in/.git/config": "",
    "src/new.ts": "work",
    ...bare("src"),
  });
  symlinkSync(root, join(tree.path, "link"));
  const planted = [
    ".lazy-task-sandbox/é/.git",
    "file/.git",
    "forged.lazy-quarantine-1/in/.git",
    "link",
    "node_modules/dep/.git",
    "src",
    "upper/.GIT",
  ];
  expect(await findNested(tree)).toEqual(planted);
  expect(await repairTree(tree, { held: true, scan: true })).toEqual([]);

  expect(await repairTree(tree, IDLE)).toHaveLength(planted.length);
  expect(await inspectTree(tree)).toEqual([]);
  expect(existsSync(join(tree.path, "node_modules/dep/.git.lazy-quarantine-1/HEAD"))).toBe(true);
  expect(
    readdirSync(join(tree.path, "src"))
      .filter((name) => !name.includes("quarantine"))
      .sort(),
  ).toEqual(["hooks", "new.ts"]);
  expect(readlinkSync(join(root, ".lazy/quarantine/fix/link.lazy-quarantine-1"))).toBe(root);
  expect(git(root, "status", "--porcelain")).toBe("");

  git(tree.path, "init", "-q", "node_modules/dep");
  await archiveQuarantines(tree, join(dir, "archive"));
  expect(readdirSync(join(dir, "archive/node_modules/dep")).sort()).toEqual([
    ".git.lazy-quarantine-1",
    ".git.lazy-quarantine-2",
  ]);
});

test("leaves what the base has, what the build may make, and what only looks like a repository", async () => {
  const { tree } = taskTree(bare("fixtures/repo.git"), (root, dir) =>
    addSubmodule(root, join(dir, "lib"), "vendor/lib"),
  );
  git(tree.path, "-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init");
  git(tree.path, "init", "-q", ".build/checkouts/dep");
  writeFiles(tree.path, { ".cache/uv/.git": "", "ui/head/a": "", "ui/objects/a": "", "ui/refs/a": "" });
  symlinkSync("..", join(tree.path, "ui/self"));
  symlinkSync("../vendor/lib", join(tree.path, "ui/lib"));
  expect(await inspectTree({ ...tree, allowNested: [".build/**"] })).toEqual([]);
  expect(await findNested(tree)).toEqual([".build/checkouts/dep/.git"]);

  writeFileSync(join(tree.path, "vendor/lib/.git"), "gitdir: ../../fixtures/repo.git\n");
  expect(await findNested(tree)).toContain("vendor/lib/.git");
});

test("sees a change made right after a scan, and one below folders that did not change", async () => {
  const { tree } = taskTree({ "a/b/c/file": "" });
  for (let round = 0; round < 30; round++) {
    if (round === 29) await Bun.sleep(60);
    await findNested(tree);
    mkdirSync(join(tree.path, `a/b/c/${round}/.git`), { recursive: true });
    expect(await findNested(tree)).toContain(`a/b/c/${round}/.git`);
  }
});

test.skipIf(process.platform !== "linux")("a name that is not UTF-8 hides nothing", async () => {
  const { tree } = taskTree();
  const folder = Buffer.concat([Buffer.from(`${tree.path}/caf`), Buffer.from([0xe9])]);
  mkdirSync(folder);
  expect(await findNested(tree)).toEqual([]);
  mkdirSync(Buffer.concat([folder, Buffer.from("/.git")]));
  expect(await inspectTree(tree)).toMatchObject([{ guard: "nested", repairable: false }]);
});

test("a folder that became a link between scan and repair is not followed", () => {
  const { root, tree } = taskTree();
  symlinkSync(root, join(tree.path, "sub"));
  expect(() => moveAside(join(tree.path, "sub/.git"))).toThrow("was replaced by a link");
  expect(existsSync(join(root, ".git/HEAD"))).toBe(true);
});

test("among fifty idle tasks, a small one is scanned at every tick and large ones in turn", async () => {
  const { tree: small } = taskTree({ "src/a": "" });
  const { tree: large } = taskTree();
  for (let index = 0; index < 500; index++) mkdirSync(join(large.path, `dep${index}`));
  await Promise.all([findNested(small), findNested(large)]);
  const budget = new ScanBudget();
  const ticks = Array.from({ length: 30 }, (_, tick) => budget.due([small, ...Array(49).fill(large)], tick * 4000));
  expect(ticks.every((due) => due.includes(small))).toBe(true);
  expect(ticks.filter((due) => due.includes(large))).toHaveLength(3);
});
