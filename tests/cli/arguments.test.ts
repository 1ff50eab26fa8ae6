import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { flagsAsText, parseArguments } from "../../src/cli/arguments.ts";
import { LazyError } from "../../src/common/errors.ts";

const SEEDED = { seed: 20270102, numRuns: 1000 };

const ARGS = {
  task: { type: "positional", multiple: true },
  wait: { type: "boolean", alias: "w" },
  message: { type: "string", alias: "m" },
  file: { type: "string", multiple: true },
} as const;

const OWN_FLAGS = ["--wait", "--message", "--file", "--json", "--help"];

const parse = (argv) => parseArguments(argv, ARGS, "test");

const text = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.constantFrom("", "-", "--", "-w", "--no-wait", "--task", "a=b", "--__proto__", "--constructor", "-1", "- item"),
);

test("what is written as flags is read back, in any order and spelling", () => {
  const spelled = (name, value, style) =>
    [[`--${name}`, value], [`--${name}=${value}`], name === "message" ? ["-m", value] : [`--${name}=${value}`]][style];
  const styled = fc.tuple(text, fc.nat(2));
  const line = fc.record({
    task: fc.array(text, { minLength: 1 }),
    wait: fc.boolean(),
    message: fc.option(styled),
    file: fc.array(styled),
    turn: fc.nat(3),
  });
  const property = fc.property(line, ({ task, wait, message, file, turn }) => {
    const flags = [
      wait ? ["--wait"] : [],
      message ? spelled("message", ...message) : [],
      file.flatMap((each) => spelled("file", ...each)),
    ];
    expect(parse([...flags.slice(turn), ...flags.slice(0, turn), "--", ...task].flat())).toEqual({
      ...{ task, wait, message: message?.[0], file: file.map(([value]) => value) },
      ...{ json: false, help: false },
    });
  });
  fc.assert(property, SEEDED);
});

test("any command line is read, or refused as wrong usage with a hint", () => {
  const property = fc.property(
    fc.array(fc.oneof(text, fc.constantFrom(...OWN_FLAGS, "-m", "-wm", "--wait=1"))),
    (argv) => {
      try {
        expect(Object.keys(parse(argv))).toContain("message");
      } catch (error) {
        expect(error).toBeInstanceOf(LazyError);
        expect(error.data).toMatchObject({ kind: "usage", hint: expect.any(String) });
      }
    },
  );
  fc.assert(property, SEEDED);
});

test("where flags are text, every word but the command's own flags arrives, in order", () => {
  const words = fc.array(
    text.filter((word) => word !== "--" && word !== "-h"),
    { minLength: 1 },
  );
  const property = fc.property(words, fc.nat(), (task, place) => {
    const argv = task.toSpliced(place % (task.length + 1), 0, "--message", "hello", "--json");
    expect(parse(flagsAsText(argv, ARGS))).toMatchObject({ task, message: "hello", json: true });
  });
  fc.assert(property, SEEDED);
});

test("short flags may be joined to each other and to a value", () => {
  expect(parse(["-wmhello", "-"])).toMatchObject({ wait: true, message: "hello", task: ["-"] });
  expect(parse(["a", "-wm", "-"])).toMatchObject({ wait: true, message: "-" });
  expect(() => parse(["a", "-wx"])).toThrow("unknown flag -x");
});

test("a flag is not taken for a value that was forgotten", () => {
  expect(() => parse(["a", "-m", "--wait"])).toThrow("-m needs a value");
  expect(parse(["a", "--message=--wait"])).toMatchObject({ message: "--wait", wait: false });
});

test.each(["- one\n- two", "---\ntitle: x"])("a text that no flag looks like needs no `--`: %j", (prompt) => {
  expect(parse([prompt, "--wait"])).toMatchObject({ task: [prompt], wait: true });
});
