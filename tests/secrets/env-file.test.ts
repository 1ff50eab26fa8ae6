import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { errorText, LazyError } from "../../src/common/errors.ts";
import { parseEnvFile } from "../../src/secrets/env-file.ts";

const parse = (text) => Object.fromEntries(parseEnvFile(Buffer.from(text), ".env"));
const failure = (text) => errorText(catchError(() => parse(text)));

function catchError(run) {
  try {
    run();
  } catch (error) {
    return error;
  }
}

const FILE = String.raw`# a comment
PLAIN=café au lait
export SPACED = value # a comment

HASH=pass#word
COLOUR=#fff
EMPTY=
LITERAL='$HOME \n # kept'
ESCAPED="a\nb \"c\" C:\dir" # a comment
PEM="first
second"
PLAIN_AGAIN=a=b`;

test("reads a file as people write and save it", () => {
  const expected = {
    PLAIN: "café au lait",
    SPACED: "value",
    HASH: "pass#word",
    COLOUR: "#fff",
    EMPTY: "",
    LITERAL: "$HOME \\n # kept",
    ESCAPED: 'a\nb "c" C:\\dir',
    PEM: "first\nsecond",
    PLAIN_AGAIN: "a=b",
  };
  expect(parse(FILE)).toEqual(expected);
  expect(parse(`\ufeff${FILE.replaceAll("\n", "\r\n")}\r\n`)).toEqual(expected);
});

test("names the line of a fault, and never quotes a value", () => {
  expect(failure("A=1\nhunter2 hunter2\n")).toStartWith(".env, line 2: expected NAME=value");
  expect(failure('A="1\n2"\nB="hunter2')).toStartWith(".env, line 3: the quote after B= is never closed");
  expect(failure("A='it's hunter2'")).toContain("text follows the closing quote");
  expect(failure("A='it's hunter2'") + failure("hunter2")).not.toContain("hunter2");
  expect(failure(Buffer.from("A=café", "latin1"))).toContain("is not UTF-8");
});

test("any quoted value comes back, and any other text gives a result or a clear error", () => {
  const text = fc.string({ unit: fc.constantFrom(..."A= #'\"\\\n\r$é\u2028") });
  const property = fc.property(text, (value) => {
    expect(parse(`A=${JSON.stringify(value)}\nB=1`)).toEqual({ A: value, B: "1" });
    const error = catchError(() => parse(value));
    if (error) expect(error).toBeInstanceOf(LazyError);
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});
