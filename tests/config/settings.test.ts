import { expect, test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import { errorText, LazyError } from "../../src/common/errors.ts";
import { findProject } from "../../src/config/project.ts";
import { parseLayer } from "../../src/config/read.ts";
import { settingsSchema } from "../../src/config/schema.ts";
import { inspectSettings, resolveProfile } from "../../src/config/settings.ts";
import { needingTrust } from "../../src/config/trust.ts";
import { makeRepo, scratchDir, sealedEnv, writeFiles } from "../support/scratch.ts";

function problem(text) {
  try {
    parseLayer("lazy.toml", text);
  } catch (error) {
    return errorText(error);
  }
}

function settingsOf(user, project) {
  const dir = scratchDir();
  writeFiles(dir, { "home/.lazy/config.toml": user });
  return inspectSettings(
    findProject(makeRepo(join(dir, "repo"), { "lazy.toml": project }), sealedEnv(join(dir, "home"))),
  );
}

test("a mistake names its line and the way out", () => {
  expect(problem('# note\n[checks]\npost_trun = "x"')).toBe(
    "lazy.toml, line 3: unknown key checks.post_trun\nThe nearest known key is post_turn.",
  );
  expect(problem("[agent]\n\n[dokcer]\nnetwork = 1")).toBe(
    "lazy.toml, line 3: unknown key dokcer\nThe nearest known key is docker.",
  );
  expect(problem('[agent]\npost_turn = "x"')).toContain("post_turn belongs under [checks]");
  expect(problem('[agents.a]\nharness = "pi"\nmodle = "x"')).toContain(
    "line 3: unknown key agents.a.modle\nThe nearest known key is model",
  );
  expect(problem('[limits]\nmax_concurrent = "8"')).toContain("line 2: limits.max_concurrent: expected number");
  expect(problem('[docker]\n\nrun_args = ["--frobnicate"]')).toMatch(/line 3: .*--frobnicate/);
  expect(problem("[agent]\nmodel = “x”")).toContain("line 2: not valid TOML");
});

test("a byte-order mark and CRLF change nothing", () => {
  const text = '[checks]\npost_turn = """\necho é\necho ü\n"""\n';
  expect(settingsOf("", `\ufeff${text.replaceAll("\n", "\r\n")}`).settings).toEqual(settingsOf("", text).settings);
});

test("the project wins, but cannot drop the user's limits or protections", () => {
  const { settings } = settingsOf(
    '[agent]\nmodel = "a"\neffort = "low"\n[docker]\nrun_args = ["-m=1g"]\n[permissions]\nprotected = ["u"]',
    '[agent]\nmodel = "b"\n[docker]\nrun_args = ["-m=9g"]\n[permissions]\nprotected = ["p"]',
  );
  expect(resolveProfile(settings, { agent: "claude-code" })).toEqual({
    harness: "claude-code",
    model: "b",
    effort: "low",
  });
  expect([settings.docker.run_args, settings.permissions.protected]).toEqual([
    ["-m=9g", "-m=1g"],
    ["p", "u"],
  ]);
});

test.each([
  ["", '[checks]\npost_turn = "x"\n[agents.s]\nharness = "command"\ncommand = ["sh"]', false],
  ["", '[docker]\nnetwork = "none"\nrun_args = ["--memory=1g", "-e", "A=b", "--cap-add=SYS_PTRACE"]', false],
  ["", "[limits]\nmax_concurrent = 2\nbudget_usd = 1", false],
  ["", "[limits]\nmax_concurrent = 99", true],
  ["", '[runner]\ntype = "host-process"', true],
  ["", '[agent]\nagent_id = "cursor"', false],
  ["", '[docker]\nrun_args = ["-v", "/:/host"]', true],
  ["", '[docker]\nrun_args = ["-e", "HOME"]', true],
  ["", '[docker]\nbuild_network = "host"', true],
  ["", '[guard]\nallow_nested = ["**"]', true],
  ["", '[agents.x]\nharness = "pi"\nendpoint = "https://example.com"', true],
  ['[docker]\nnetwork = "none"', '[docker]\nnetwork = "open"', true],
  ['[docker]\nnetwork = "allowlist"', '[docker]\nallow_hosts = ["example.com"]', true],
  ['[runner]\ntype = "host-process"', '[checks]\nsetup = "x"', true],
])("trust: user %j, project %j", (user, project, isNeeded) => {
  const own = settingsSchema.parse(parseLayer("config.toml", user));
  expect(needingTrust(parseLayer("lazy.toml", project), own).length > 0).toBe(isNeeded);
});

test("any text is either valid settings or an error with a line", () => {
  const pieces = [
    "[agent]",
    "[agents.x]",
    "[docker]",
    "[[limits]]",
    "[__proto__]",
    "model",
    "network",
    "harness",
    " = ",
    '"pi"',
    "[",
    "]",
    "{",
    "}",
    "1",
    ".",
    "\n",
    "\n",
    "#",
    "'",
  ];
  const text = fc.array(
    fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...pieces) }, fc.string({ unit: "binary", maxLength: 3 })),
  );
  fc.assert(
    fc.property(text, (parts) => {
      try {
        expect(settingsSchema.safeParse(parseLayer("f", parts.join(""))).success).toBe(true);
      } catch (error) {
        expect(error).toBeInstanceOf(LazyError);
        expect(errorText(error)).toMatch(/^f, line \d+: /);
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});
