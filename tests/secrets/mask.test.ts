import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { mask } from "../../src/secrets/mask.ts";

test("hides a value however it is commonly written", () => {
  const secret = 'pä"ss/w<rd\\-0123';
  const written = [
    secret,
    JSON.stringify(secret).slice(1, -1),
    JSON.stringify(JSON.stringify(secret)).slice(3, -3),
    'p\\u00e4\\"ss/w<rd\\\\-0123',
    'pä\\"ss/w\\u003crd\\\\-0123',
    encodeURIComponent(secret),
  ];
  for (const text of written) expect(mask(`a ${text} b`, [secret])).toBe("a [secret] b");
  expect(mask(btoa("token-0123456789\n"), ["token-0123456789"])).toBe("[secret]OQo=");
});

test("hides each line of a long value, and all of values that overlap", () => {
  const key = "{\r\n  first-line\r\n  second-line\r\n}";
  expect(mask("{ 2: second-line }", [key])).toBe("{ 2: [secret] }");
  expect(mask("abcdefgh abcd", ["abcdef", "cdefgh"])).toBe("[secret] abcd");
  expect(mask("untouched", [""])).toBe("untouched");
});

test("a line of JSON stays JSON", () => {
  expect(mask('{"pin":123456,"text":"123456"}\n', ["123456"])).toBe('{"pin":"[secret]","text":"[secret]"}\n');
  expect(JSON.parse(mask('{"text":"a\\night-owl"}', ["night-owl"]))).toEqual({ text: "a\night-owl" });
});

test("no secret survives in an agent's event", () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab"\\\n/é<u0 😀') });
  const property = fc.property(text, text, text, (before, middle, after) => {
    const secret = `Q${middle}XYZ`;
    const event = JSON.parse(mask(JSON.stringify({ text: before + secret + after }), [secret]));
    expect(event.text).toContain("[secret]");
    expect(event.text).not.toMatch(/Q|XYZ/);
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
});
