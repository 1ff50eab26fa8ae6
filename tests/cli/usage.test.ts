import { afterAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { COMMANDS } from "../../src/cli/commands.ts";
import { TestProject } from "../support/project.ts";

const SLOW = 120_000;

const p = new TestProject();
afterAll(() => p[Symbol.asyncDispose]());

async function everyCommand() {
  const paths = [];
  for (const [name, load] of Object.entries(COMMANDS)) {
    const { subcommands = {}, ...command } = await load();
    paths.push([[name], command], ...Object.entries(subcommands).map(([word, each]) => [[name, word], each]));
  }
  return paths.filter(([, { hidden }]) => !hidden);
}

test(
  "every command has help with examples, takes --json, and refuses an unknown flag",
  async () => {
    for (const [path, { flagsAreText, examples }] of await everyCommand()) {
      const [help, unknown] = await Promise.all([
        p.attempt([...path, "--json", "--help"]),
        flagsAreText ? undefined : p.attempt([...path, "--bogus"]),
      ]);
      expect(help).toMatchObject({
        code: 0,
        stderr: "",
        stdout: expect.stringContaining(`USAGE lazy ${path.join(" ")}`),
      });
      expect(help.stdout).toContain(examples[0]);
      if (unknown)
        expect(unknown).toMatchObject({
          code: 2,
          stdout: "",
          stderr: expect.stringMatching(/^error: unknown flag --bogus\n/),
        });
    }
    expect(existsSync(p.project.stateDir)).toBe(false);
  },
  SLOW,
);

test(
  "outside a repository, bare lazy is the overview",
  async () => {
    const { stdout, code } = await p.attempt([], { cwd: p.home });
    expect([code, stdout]).toEqual([0, await p.lazy("--help")]);
    expect(stdout).toStartWith("lazy runs coding agents on tasks");
    expect(await p.lazy("help", "show")).toMatchSnapshot();
  },
  SLOW,
);

test(
  "mistakes name their cause and the next step",
  async () => {
    const lines = [
      [],
      ["lsit"],
      ["ls"],
      ["Fix the failing test"],
      ["--json", "list"],
      ["daemon", "stauts"],
      ["list", "--al"],
      ["list", "--all=yes"],
      ["list", "extra"],
      ["show"],
      ["show", "nothing"],
      ["show", "conversation:7"],
      ["diff", "a", "--turn", "last"],
      ["unblock", "a", "-m", "--wait"],
      ["search"],
      ["search", " "],
      ["search", "in:comit"],
      ["search", "after:soon"],
      ["search", "a", "--limit", "0"],
      ["search", "--flag"],
      ["review"],
      ["list"],
      ["blocked"],
    ];
    const results = await Promise.all(lines.map((args) => p.attempt(args)));
    const said = results.map(
      ({ stdout, stderr, code }, index) => `$ lazy ${lines[index].join(" ")}\n${stdout}${stderr}[${code}]`,
    );
    expect(said.join("\n\n")).toMatchSnapshot();
  },
  SLOW,
);
