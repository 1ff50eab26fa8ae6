import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../src/common/text.ts";
import { DOCKER_HOST } from "../support/engine.ts";
import { TestProject } from "../support/project.ts";

const runner = DOCKER_HOST ? "docker" : "host-process";
const ATTRIBUTES = { "assets/.gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" };
const pointer = (text) => `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(text)}\nsize ${text.length}`;

test.skipIf(!Bun.which("git-lfs"))(
  "R2, L11: pointers stay pointers, content reaches the LFS store, and nothing raw or dangling lands",
  async () => {
    await using p = new TestProject({ runner, files: ATTRIBUTES, docker: 'network = "none"' });
    p.git("lfs", "install", "--local");
    p.commit({ "assets/old.bin": "old content" });
    const oid = sha256("stored");
    const object = `$(git rev-parse --git-common-dir)/lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}`;
    const store = (content) =>
      p.lazy("unblock", "fix", "--wait", "-m", `mkdir -p ${object}; printf ${content} > ${object}/${oid}`);

    const { turns } = await p.task(
      "fix",
      `cd assets; cat old.bin; cp old.bin copy.bin; printf raw > raw.bin; echo '${pointer("stored")}' > stored.bin; echo more >> old.bin`,
    );
    expect(turns.at(-1).text.trim()).toBe(pointer("old content"));
    expect(await p.refused("accept", "fix")).toMatch(/edited the Git LFS pointer.*\n {2}assets\/old.bin/);
    await p.lazy("unblock", "fix", "--wait", "-m", "git checkout main assets/old.bin; git reset -q --soft main");
    if (runner === "docker") await store("forged");
    expect(await p.refused("accept", "fix")).toMatch(/is not on this machine\n {2}assets\/stored.bin/);
    await store("stored");
    expect(await p.refused("accept", "fix", "--merge")).toContain("assets/raw.bin");

    await p.lazy("accept", "fix");
    for (const [name, content] of Object.entries({ raw: "raw", stored: "stored", copy: "old content" })) {
      expect(p.git("show", `main:assets/${name}.bin`)).toBe(pointer(content));
      expect(readFileSync(join(p.root, `assets/${name}.bin`), "utf8")).toBe(content);
    }
    expect(p.git("status", "--porcelain")).toBe("");
  },
  120_000,
);

test("R2: without git-lfs a raw blob is refused; any other filter of the user's cleans what lands", async () => {
  await using p = new TestProject({ files: { ...ATTRIBUTES, ".gitattributes": "*.secret filter=cipher\n" } });
  for (const way of ["clean", "smudge"]) p.git("config", `filter.cipher.${way}`, "tr a-z n-za-m");
  p.commit({ "old.secret": "old\n" });
  await p.task("fix", "printf raw > assets/raw.bin; echo plain > new.secret; mv old.secret moved.secret");
  expect(await p.refused("accept", "fix")).toMatch(/assets\/raw.bin\n.*Install git-lfs/);
  await p.lazy("unblock", "fix", "--wait", "-m", "rm assets/raw.bin");
  await p.lazy("accept", "fix");
  expect([p.git("show", "main:new.secret"), p.git("show", "main:moved.secret")]).toEqual(["cynva", "byq"]);
  expect(readFileSync(join(p.root, "new.secret"), "utf8")).toBe("plain\n");
}, 60_000);
