import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { inspectSettings } from "../../src/config/settings.ts";
import { LAZY, ROOT } from "../support/binary.ts";
import { TestProject, until } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";

const SLOW = 120_000;

test(
  "init offers what fits, and never replaces what the user wrote",
  async () => {
    await using p = new TestProject({ runner: "docker", files: { "bun.lock": "", "package.json": "{}" } });
    const defaults = inspectSettings(p.project).settings;
    expect((await p.attempt(["init"])).stderr).toContain("The default image has no Bun. `lazy init --yes` adds");
    expect(inspectSettings(p.project).settings).toEqual(defaults);

    expect(await p.lazy("init", "--yes")).toBe("Wrote lazy.toml and Dockerfile.lazy.\n");
    expect(inspectSettings(p.project)).toMatchObject({
      untrusted: [],
      settings: { docker: { dockerfile: "Dockerfile.lazy" }, checks: { post_turn: "bun test" } },
    });
    writeFiles(p.root, { "lazy.toml": "# mine\n" });
    expect(await p.json("init", "--yes")).toMatchObject({ written: [] });
    expect(readFileSync(join(p.root, "lazy.toml"), "utf8")).toBe("# mine\n");
  },
  SLOW,
);

test(
  "export-dockerfile prints or writes the default image's Dockerfile",
  async () => {
    await using p = new TestProject({ files: { "Dockerfile.lazy": "FROM mine\n" } });
    const dockerfile = readFileSync(join(ROOT, "Dockerfile.runner"), "utf8");
    expect((await p.attempt(["system", "export-dockerfile", "--stdout"], { cwd: p.home })).stdout).toBe(dockerfile);
    expect(await p.refused("system", "export-dockerfile")).toContain("--force");
    await p.lazy("system", "export-dockerfile", "--force");
    expect(readFileSync(join(p.root, "Dockerfile.lazy"), "utf8")).toBe(dockerfile);
  },
  SLOW,
);

describe("completion", () => {
  let p;
  let env;
  beforeAll(async () => {
    p = new TestProject();
    env = { ...p.env, PATH: `${dirname(LAZY)}:${p.env.PATH}`, TERM: "dumb" };
    await p.lazy("create", "--goal", "Fix: the $(login) page", "--code", "fix-login");
    await p.lazy("create", "--goal", "Old", "--code", "fix-old");
    await p.lazy("close", "fix-old");
  }, SLOW);
  afterAll(() => p[Symbol.asyncDispose](), SLOW);

  test.each([
    ["acc", "accept"],
    ["system e", "export-dockerfile"],
    ["doctor --f", "--fix"],
    ["accept other -m text ", "fix-login"],
    ["unblock fix-login ", ""],
    ["reopen ", "fix-old"],
    ["show fix", "fix-old fix-login"],
    ["run --agent s", "sh"],
    ["nonsense ", ""],
  ])(
    "of `lazy %s` is `%s`",
    async (line, expected) => {
      const { stdout } = await p.attempt(["completion", "words", "--", ...line.split(" ")]);
      expect(stdout.match(/^\S+/gm)?.join(" ") ?? "").toBe(expected);
    },
    SLOW,
  );

  test.skipIf(!Bun.which("fish"))(
    "works in fish",
    async () => {
      const script = "lazy completion fish | source; complete -C 'lazy start '";
      expect(await Bun.$`fish --no-config -c ${script}`.cwd(p.root).env(env).text()).toBe(
        "fix-login\tFix: the $(login) page\n",
      );
    },
    SLOW,
  );

  for (const [shell, flags, prepare] of [
    ["bash", ["--norc"], ":"],
    ["zsh", ["-f"], "autoload compinit; compinit -uD"],
  ]) {
    test.skipIf(!Bun.which(shell))(
      `works at a prompt of ${shell}`,
      async () => {
        let screen = "";
        const terminal = { cols: 200, data: (_, bytes) => (screen += Buffer.from(bytes)) };
        const child = Bun.spawn([shell, ...flags, "-i"], { cwd: p.root, env: { ...env, TERM: "vt100" }, terminal });
        try {
          child.terminal.write(`${prepare}; eval "$(lazy completion ${shell})"; echo set-$((1+1))\n`);
          await until("the script to load", () => screen.includes("set-2"));
          child.terminal.write("lazy sho\tfix-l\t--js\t\n");
          await until("the completed command to run", () => screen.includes('"goal"'));
          expect(screen).toContain('"code": "fix-login"');
        } finally {
          child.kill("SIGKILL");
        }
      },
      SLOW,
    );
  }
});
