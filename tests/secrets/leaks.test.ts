import { expect, test } from "bun:test";
import { errorData } from "../../src/common/errors.ts";
import { Git } from "../../src/git/git.ts";
import { assertNoSecrets } from "../../src/secrets/leaks.ts";
import { git, makeRepo, scratchDir, sealedEnv, writeFiles } from "../support/scratch.ts";

const SECRET = 'tok"en-0123456789';

function setUp(files) {
  const dir = makeRepo(scratchDir(), files);
  const base = git(dir, "rev-parse", "HEAD");
  const handle = new Git({ cwd: dir, env: sealedEnv(scratchDir()) });
  const commit = (changed, message = "Change") => {
    writeFiles(dir, changed);
    git(dir, "add", "-A");
    git(dir, "commit", "-q", "--allow-empty", "-m", message);
    return git(dir, "rev-parse", "HEAD");
  };
  const leaks = ({ commits = false, secrets = [SECRET], from = base } = {}) =>
    assertNoSecrets(handle, { base: from, tip: git(dir, "rev-parse", "HEAD"), commits }, secrets).then(
      () => [],
      (error) => errorData(error).details,
    );
  return { dir, commit, leaks };
}

test("names every file that gains the value, and never the value", async () => {
  const { commit, leaks } = setUp();
  commit({
    ".gitattributes": "* -diff\n",
    "big.bin": Buffer.concat([Buffer.alloc(3 * 65_536 - 5), Buffer.from(SECRET), Buffer.alloc(500_000)]),
    "clean.txt": "nothing",
    "config.json": JSON.stringify({ SECRET }),
    empty: "",
    "odd\u001b[2J é.txt": SECRET,
    "wide.txt": Buffer.from(SECRET, "utf16le"),
    [`z-${SECRET}`]: "x",
  });
  expect(await leaks()).toEqual(["big.bin", "config.json", "odd é.txt", "wide.txt", "z-[secret]"]);
});

test("a value that the project already held may stay, move and go, but not spread", async () => {
  const held = `${"a line\n".repeat(20)}${SECRET}\n`;
  const { dir, commit, leaks } = setUp({ edited: held, moved: `${held}${held}`, removed: SECRET });
  git(dir, "mv", "moved", "elsewhere");
  git(dir, "rm", "-q", "removed");
  commit({ edited: `${held}more\n` });
  expect(await leaks({ commits: true })).toEqual([]);
  commit({ edited: `${held}${SECRET}\n` });
  expect(await leaks()).toEqual(["edited"]);
});

test("a line of a long value counts, but not a key's standard frame", async () => {
  const secrets = ["-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END PRIVATE KEY-----\n"];
  const { commit, leaks } = setUp();
  commit({ "parser.ts": "-----BEGIN PRIVATE KEY-----", "key.yaml": "key: |\r\n  MIIEvQIBADANBgkqhkiG9w0B\r\n" });
  expect(await leaks({ secrets })).toEqual(["key.yaml"]);
});

test("when commits land, earlier versions, merges and messages count", async () => {
  const { dir, commit, leaks } = setUp();
  git(dir, "branch", "task");
  const from = commit({ theirs: SECRET });
  git(dir, "switch", "-q", "task");
  commit({ early: SECRET });
  git(dir, "merge", "-q", "--no-commit", "main");
  commit({ merged: SECRET });
  const last = commit({ early: "", merged: "" }, `Remove ${SECRET}`);
  expect(await leaks({ from })).toEqual([]);
  expect(await leaks({ from, commits: true })).toEqual([
    "merged",
    "early",
    `the message of commit ${last.slice(0, 10)}`,
  ]);
});

test("git is not run without secrets, and its failure is no pass", async () => {
  const range = { base: "1".repeat(40), tip: "2".repeat(40), commits: true };
  const broken = new Git({ cwd: makeRepo(scratchDir()), env: sealedEnv(scratchDir()) });
  await expect(assertNoSecrets(broken, range, [])).resolves.toBeUndefined();
  await expect(assertNoSecrets(broken, range, [SECRET])).rejects.toThrow("git diff-tree failed");
});
