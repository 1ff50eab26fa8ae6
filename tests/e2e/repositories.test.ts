import { expect, test } from "bun:test";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { containerTest } from "../support/engine.ts";
import { TestProject } from "../support/project.ts";
import { git, writeFiles } from "../support/scratch.ts";
import { gitIsAtLeast, newerGit } from "../support/task-tree.ts";

const OFFLINE = { runner: "docker", docker: 'network = "none"' } as const;

const clone = (origin, to, ...flags) => git("/", "clone", "-q", ...flags, `file://${origin}`, to);

function reinit(origin, to, ...flags) {
  git("/", "init", "-q", "-b", "main", ...flags, to);
  const history = `git -C '${origin}' fast-export main | git -C '${to}' fast-import --quiet`;
  Bun.spawnSync(["sh", "-c", history], { env: { PATH: process.env.PATH } });
  git(to, "reset", "-q", "--hard");
}

/** Each makes a checkout from `origin`, at `to` unless it returns another place. */
const LAYOUTS = {
  shallow: (origin, to) => clone(origin, to, "--depth=1"),
  blobless: (origin, to) => clone(origin, to, "--filter=blob:none", "-c", "feature.manyFiles=true"),
  treeless: (origin, to) => clone(origin, to, "--filter=tree:0"),
  "borrowed twice": (origin, to) => {
    git("/", "clone", "-q", "--shared", origin, `${to}-lender`);
    git("/", "clone", "-q", "--shared", `${to}-lender`, to);
  },
  "separate git directory": (origin, to) => clone(origin, to, `--separate-git-dir=${to}.git`),
  "bare with worktrees": (origin, to) => {
    clone(origin, `${to}.git`, "--bare");
    git(`${to}.git`, "worktree", "add", "-q", to, "main");
  },
  "a submodule itself": (origin, to) => {
    git("/", "init", "-q", `${to}-outer`);
    git(`${to}-outer`, "-c", "protocol.file.allow=always", "submodule", "add", "-q", origin, "inner");
    return `${to}-outer/inner`;
  },
  sparse: (origin, to) => {
    clone(origin, to, "--sparse");
    git(to, "config", "core.sparseCheckout", "true");
    git(to, "config", "core.sparseCheckoutCone", "true");
    git(to, "config", "index.sparse", "true");
    git(to, "config", "--unset", "extensions.worktreeConfig");
  },
  "odd names": (origin, to) => {
    clone(origin, `${to} é,"x":$y='z'`);
    git(`${to} é,"x":$y='z'`, "checkout", "-qb", `fix/ünï#1+$x'"(a)`);
    return `${to} é,"x":$y='z'`;
  },
  "tuned index": (origin, to) => {
    clone(
      origin,
      to,
      ...["core.untrackedCache", "core.splitIndex", "core.autocrlf"].flatMap((key) => ["-c", `${key}=true`]),
    );
  },
  sha256: (origin, to) => reinit(origin, to, "--object-format=sha256"),
  reftable: (origin, to) => reinit(origin, to, "--ref-format=reftable"),
};

for (const [layout, make] of Object.entries(LAYOUTS)) {
  (layout === "reftable" && !gitIsAtLeast(2, 45) ? test.skip : containerTest)(
    `R4: ${layout}`,
    async () => {
      using _ = layout === "reftable" ? newerGit() : undefined;
      await using p = new TestProject({ ...OFFLINE, files: { "a.txt": "old\n", "deep/b.txt": "old\n" } });
      p.commit({ "a.txt": "one\n", "deep/b.txt": "one\n" });
      p.git("config", "uploadpack.allowFilter", "true");
      const origin = join(p.dir, "origin");
      renameSync(p.root, origin);
      p.root = make(origin, p.root) || p.root;
      p.git("config", "user.name", "Test User");
      p.git("config", "user.email", "user@example.com");

      const { turns } = await p.task(
        "fix",
        `exec 2>&1; git status --porcelain; git log --format=%s -1; sed -i s/one/two/ deep/b.txt; git commit -qam Two; : > '-n "é" *'`,
      );
      expect(turns.at(-1).text.trim()).toBe("Change");
      p.commit({ "c.txt": "target\n" });
      await p.lazy("sync", "fix");
      await p.lazy("unblock", "fix", "--wait", "-m", "git mv c.txt d.txt && git commit -qm Move");
      await p.lazy("accept", "fix");
      expect(p.git("show", "HEAD:deep/b.txt")).toBe("two");
      expect(p.git("ls-tree", "-z", "--name-only", "HEAD")).toBe('-n "é" *\0a.txt\0d.txt\0deep\0');
      expect(p.git("status", "--porcelain")).toBe("");
      expect(existsSync(join(p.root, "deep"))).toBe(layout !== "sparse");
      p.git("fsck", "--no-dangling");
    },
    120_000,
  );
}

test("R3: included files are there for the task, and never land", async () => {
  await using p = new TestProject({ files: { ".gitignore": ".env\n", ".worktreeinclude": ".env\n" } });
  writeFiles(p.root, { ".env": "A=1" });
  expect((await p.task("fix", "cp .env seen")).turns.at(-1).commits).toHaveLength(1);
  await p.lazy("unblock", "fix", "--wait", "-m", "git add -f .env");
  expect(await p.refused("accept", "fix")).toContain(".worktreeinclude\n  .env");
  await p.lazy("unblock", "fix", "--wait", "-m", "git rm -q --cached .env; git commit -qm Untrack");
  expect(await p.refused("accept", "fix", "--merge")).toContain(".worktreeinclude\n  .env");
  await p.lazy("accept", "fix");
  expect(p.git("show", "--name-only", "--format=")).toBe("seen");
}, 60_000);

test("R5: no repository, no commit, a detached HEAD and no identity each name the cause and the fix", async () => {
  await using p = new TestProject();
  expect((await p.attempt(["run", "true"], { cwd: p.home })).stderr).toMatch(/not in a git repository.*git init/s);
  p.git("checkout", "-q", "--orphan", "empty");
  expect(await p.refused("run", "true")).toMatch(/no commit yet.*git commit/s);
  p.git("checkout", "-q", "--detach", "main");
  expect(await p.refused("run", "true")).toMatch(/detached.*--parent/s);
  p.git("config", "--remove-section", "user");
  await p.task("fix", "echo x > x; git add x; git commit -qm X", "--parent", "main");
  expect(await p.refused("accept", "fix")).toContain("git config --global user.name");
}, 60_000);

containerTest(
  "R6: twenty tasks start at once",
  async () => {
    await using p = new TestProject({ ...OFFLINE, config: "[limits]\nmax_concurrent = 20" });
    const codes = Array.from({ length: 20 }, (_, index) => `t${index}`);
    await Promise.all(
      codes.map((code) => p.lazy("run", "--code", code, "--wait", `: > ${code}; git add .; git commit -qm ${code}`)),
    );
    expect(codes.map((code) => p.git("diff", "--name-only", "main", `lazy/${code}`))).toEqual(codes);
  },
  300_000,
);

test.skipIf(!Bun.which("ssh-keygen"))(
  "L6: the landed commit is signed, and only that one",
  async () => {
    await using p = new TestProject();
    const [key, signers, signer] = ["key", "signers", "signer"].map((name) => join(p.dir, name));
    Bun.spawnSync(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key]);
    writeFileSync(signers, `user@example.com ${readFileSync(`${key}.pub`)}`);
    writeFileSync(signer, `#!/bin/sh\necho "$TERMINAL" >> '${signer}.log'\nexec ssh-keygen "$@"\n`, { mode: 0o755 });
    const settings = {
      "commit.gpgsign": "true",
      "gpg.format": "ssh",
      "user.signingkey": key,
      "gpg.ssh.program": signer,
    };
    await p.task("first", "true");
    p.commit({ "b.txt": "" });
    for (const [name, value] of Object.entries(settings)) p.git("config", name, value);
    await p.lazy("unblock", "first", "--wait", "-m", "echo x > x");
    await p.lazy("sync", "first");
    expect(await p.attempt(["accept", "first"], { env: { TERMINAL: "the user's" } })).toMatchObject({ code: 0 });
    expect(readFileSync(`${signer}.log`, "utf8")).toBe("the user's\n");
    expect(p.git("-c", `gpg.ssh.allowedSignersFile=${signers}`, "log", "-1", "--format=%G?")).toBe("G");
  },
  60_000,
);

test("L10: text that looks like conflict markers is no conflict, even beside a real one", async () => {
  const sample = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n";
  const page = (title) => `${title}\n\n\n\n\n${sample}`;
  await using p = new TestProject({ files: { "guide.md": page("Title") } });
  await p.task("fix", `printf '${sample}' > sample.txt; printf '${page("Task")}' > guide.md`);
  p.commit({ "guide.md": page("Target") });
  writeFiles(p.lazyHome, {
    "config.toml": readFileSync(join(p.lazyHome, "config.toml"), "utf8").replace(
      'command = ["sh"]',
      `command = ["sh", "-c", ${JSON.stringify(`printf '${page("Both")}' > guide.md`)}]`,
    ),
  });
  await p.lazy("sync", "fix");
  await p.lazy("wait", "fix");
  await p.lazy("accept", "fix");
  expect([p.git("show", "main:guide.md"), p.git("show", "main:sample.txt")]).toEqual([
    page("Both").trimEnd(),
    sample.trimEnd(),
  ]);
}, 60_000);
