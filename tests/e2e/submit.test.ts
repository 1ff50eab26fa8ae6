import { expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { TestProject } from "../support/project.ts";
import { git, writeFiles } from "../support/scratch.ts";

const SLOW = 180_000;

/** Stands in for gh. It keeps one pull request, and answers as gh does where it does not know the forge. */
const GH = `#!/bin/sh
cd "$(dirname "$0")"
echo "$* ($GH_TOKEN)" >> calls
[ -e elsewhere ] && { echo "none of the git remotes configured for this repository point to a known GitHub host" >&2; exit 1; }
case $2 in
view) [ -e body ] || { echo "no pull requests found for branch" >&2; exit 1; }
  BUN_BE_BUN=1 ${process.execPath} -p 'JSON.stringify({url: "https://forge.example/pull/7", state: "OPEN", body: fs.readFileSync("body", "utf8")})' ;;
*) cat > body; echo https://forge.example/pull/7 ;;
esac`;

/** Gives the project a bare remote that offers a link, and a stand-in for gh. */
function addForge(p: TestProject) {
  const [remote, bin] = [join(p.dir, "remote.git"), join(p.dir, "bin")];
  p.git("clone", "-q", "--bare", "--single-branch", ".", remote);
  p.git("remote", "add", "origin", `file://${remote}`);
  const hook = "#!/bin/sh\necho 'To create a merge request, visit:'; echo '  https://forge.example/merge_requests/new'";
  writeFiles(p.dir, { "bin/gh": GH, "remote.git/hooks/post-receive": hook });
  for (const file of ["bin/gh", "remote.git/hooks/post-receive"]) chmodSync(join(p.dir, file), 0o755);
  const env = { PATH: `${bin}:${p.env.PATH}`, GH_TOKEN: "forge-token" };
  return {
    remote,
    read: (name: string) => readFileSync(join(bin, name), "utf8"),
    async submit(...args: string[]) {
      const { stdout, stderr } = await p.attempt(["submit", ...args], { env });
      return stdout + stderr;
    },
  };
}

test(
  "submit opens and updates a pull request, and overwrites nobody's commits or text",
  async () => {
    await using p = new TestProject();
    const { remote, read, submit } = addForge(p);
    p.git("config", "core.hooksPath", "hooks");
    const hook = `mkdir -p hooks; printf '#!/bin/sh\\ntouch ${p.dir}/hooked\\n' > hooks/pre-push; chmod +x hooks/*`;
    await p.task("t", `${hook}; echo First`, "--goal", "--web $(x)");
    writeFiles(p.worktree("t"), { edit: "by hand\n" });
    expect(await submit("t")).toStartWith("Pushed lazy/t to origin.\nOpened https://forge.example/pull/7\n");
    expect(git(remote, "ls-tree", "-r", "--name-only", "lazy/t")).toBe("README.md\nedit\nhooks/pre-push");
    expect(read("calls")).toContain(
      "pr create --head lazy/t --base main --title --web $(x) --body-file - (forge-token)",
    );
    expect(existsSync(join(p.dir, "hooked"))).toBe(false);

    await p.lazy("unblock", "t", "--wait", "-m", 'git commit -q --amend -m Rewritten; echo "Second$GH_TOKEN"');
    expect(await submit("t")).toContain("Updated https://forge.example/pull/7");
    expect(git(remote, "rev-parse", "lazy/t")).toBe(p.git("rev-parse", "lazy/t"));
    expect(read("body")).toStartWith("Second\n");

    writeFiles(p.dir, { "bin/body": `Edited. ${read("body")}` });
    await submit("t", "--squash");
    expect(git(remote, "log", "--format=%s", "lazy/t")).toBe("--web $(x)\nStart");
    expect(read("body")).toStartWith("Edited. Second\n");

    const identity = ["-c", "user.name=Colleague", "-c", "user.email=colleague@example.com"];
    const theirs = git(remote, ...identity, "commit-tree", "-p", "lazy/t", "-m", "Theirs", "lazy/t^{tree}");
    git(remote, "update-ref", "refs/heads/lazy/t", theirs);
    p.git("fetch", "-q");
    expect(await submit("t")).toContain("lazy/t on origin has commits that the task lacks");
    expect(git(remote, "rev-parse", "lazy/t")).toBe(theirs);
  },
  SLOW,
);

test(
  "submit refuses a secret, a half-done merge and a subtask, and prints another forge's link",
  async () => {
    await using p = new TestProject({ files: { line: "start\n" } });
    await p.attempt(["env", "set", "TOKEN", "--secret"], { stdin: "a-secret-value-0123456789" });
    await p.task("t", "echo $TOKEN > leak; git add leak; git commit -qm Leak; rm leak; echo task > line");
    expect(await p.refused("submit", "t", "--squash")).toContain("has no remote");
    const { remote, submit } = addForge(p);
    writeFiles(p.dir, { "bin/elsewhere": "" });
    expect(await submit("t")).toMatch(/commits hold a secret's value[\s\S]*lazy submit --squash/);
    expect(git(remote, "branch", "--list", "lazy/*")).toBe("");
    expect(await submit("t", "--squash")).toContain("The remote offers https://forge.example/merge_requests/new");
    expect(git(remote, "log", "-p", "lazy/t")).not.toContain("a-secret-value");

    await p.task("child", "touch child", "--parent", "t");
    expect(await submit("child")).toContain("child is a subtask");
    p.commit({ line: "main\n" });
    await p.attempt(["sync", "t", "--wait"]);
    expect(await submit("t", "--squash")).toContain("a merge in t is not finished");
  },
  SLOW,
);

test.skipIf(!Bun.which("git-lfs"))(
  "submit never pushes the raw content of a Git LFS file, and uploads its object",
  async () => {
    await using p = new TestProject();
    p.git("lfs", "install", "--local");
    p.commit({ ".gitattributes": "*.bin filter=lfs -text\n" });
    const { remote, submit } = addForge(p);
    await p.task("t", "echo content > big.bin");
    expect(await submit("t")).toContain("Submit with --squash");
    expect(await submit("t", "--squash")).toContain("Pushed lazy/t");
    const [, oid] = /oid sha256:(\w+)/.exec(git(remote, "show", "lazy/t:big.bin"));
    expect(readFileSync(join(remote, "lfs/objects", oid.slice(0, 2), oid.slice(2, 4), oid), "utf8")).toBe("content\n");
  },
  SLOW,
);
