// recorded/ holds the output and session files of the pinned programs against the scripted model, less the longest lines.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { failure } from "../../src/agents/events.ts";
import { harnessOf } from "../../src/agents/registry.ts";

const recorded = (name, run) => readFileSync(`${import.meta.dir}/recorded/${name}-${run}.jsonl`, "utf8");
const eventsOf = (name, run) =>
  recorded(name, run)
    .split("\n")
    .flatMap(harnessOf({ harness: name }).parse);
const ofType = (events, type) => events.filter((event) => event.type === type);
const sum = (events, field) => ofType(events, "usage").reduce((total, { added }) => total + (added?.[field] ?? 0), 0);

/** The JSON of real lines, each with one value at any depth replaced by an arbitrary one. */
function damaged(lines) {
  const replace = (value, [step, ...rest], junk) => {
    const keys = typeof value === "object" && value ? Object.keys(value) : [];
    if (step === undefined || keys.length === 0) return junk;
    const key = keys[step % keys.length];
    return Object.assign(structuredClone(value), { [key]: replace(value[key], rest, junk) });
  };
  return fc
    .tuple(fc.constantFrom(...lines.filter(Boolean)), fc.array(fc.nat(), { maxLength: 5 }), fc.jsonValue())
    .map(([line, path, junk]) => JSON.stringify(replace(JSON.parse(line), path, junk)));
}

describe.each(["claude-code", "codex", "pi"])("%s", (name) => {
  const { parse, conversation } = harnessOf({ harness: name });

  test("a turn gives its session, texts, tool calls and a good verdict", () => {
    const events = eventsOf(name, "turn");
    expect(events[0]).toMatchObject({ type: "session", id: eventsOf(name, "resume")[0].id });
    expect(ofType(events, "text").map(({ text }) => text)).toEqual(["Starting.", "All done."]);
    const calls = ofType(events, "tool-call");
    expect(calls[0].input).toContain("echo hi");
    expect(calls[1]).toMatchObject({ name: "lazy_echo", input: '{"text":"ping"}' });
    const results = ofType(events, "tool-result");
    expect(results.map(({ id }) => id)).toEqual(calls.map(({ id }) => id));
    expect(results.map(({ isError }) => isError)).toEqual([false, false, true]);
    expect(results[0].output.trim()).toBe("hi");
    expect(events.slice(-2)).toMatchObject([{ type: "verdict", ok: true }, { type: "finished" }]);
    expect(ofType(events, "usage")).not.toBeEmpty();
  });

  test("an answer without tools is no failure", () => {
    const events = eventsOf(name, "ask");
    expect(ofType(events, "fatal")).toBeEmpty();
    expect(ofType(events, "text")).toEqual([{ type: "text", text: "summary" }]);
  });

  test.each([
    ["401", "credential"],
    ["500", "overloaded"],
  ])("a %s is %s trouble, and never a reply", (status, trouble) => {
    const events = eventsOf(name, status);
    expect(ofType(events, "verdict").at(-1)).toMatchObject({ ok: false, trouble });
    expect(ofType(events, "text")).toBeEmpty();
  });

  test("a wrong key is known before any retry", () => {
    const [first] = eventsOf(name, "401").filter(({ type }) => type !== "session" && type !== "usage");
    expect(first.trouble).toBe("credential");
  });

  test("a session file gives what was typed, said and done", () => {
    const entries = conversation.transcript(recorded(name, "session"));
    const by = (role) => entries.filter((entry) => entry.role === role).map(({ text }) => text);
    expect(by("human")).toEqual([expect.stringMatching(/^@say Starting/), expect.stringMatching(/@history$/)]);
    expect(by("agent")).toEqual(["Starting.", "All done.", "history: 2"]);
    expect(by("tool")).toContain('lazy_echo {"text":"ping"}');
    expect(entries.every(({ at }) => at > 0)).toBeTrue();
  });

  test("no line makes a parser throw, or yields an ill-formed event", () => {
    const lines = ["turn", "500", "session"].flatMap((run) => recorded(name, run).split("\n"));
    const property = fc.property(fc.oneof(damaged(lines), damaged(lines), fc.string(), fc.json()), (line) => {
      for (const event of [...parse(line), ...conversation.transcript(line)]) {
        for (const key of ["text", "id", "name", "input", "output"]) expect(event[key] ?? "").toBeString();
        if (event.type === "session") expect(event.id).toMatch(/^\w[\w-]*$/);
        for (const value of Object.values(event.added ?? event.session ?? {})) expect(value >= 0).toBeTrue();
      }
    });
    fc.assert(property, { seed: 5, numRuns: 2000 });
  });
});

test("Claude Code's live counts add up to the change in its session totals", () => {
  const [first, second] = [eventsOf("claude-code", "turn"), eventsOf("claude-code", "resume")];
  const [before, after] = [first, second].map((events) => ofType(events, "usage").at(-1).session);
  for (const field of ["inputTokens", "outputTokens"]) {
    expect(sum(first, field)).toBe(before[field]);
    expect(sum(second, field)).toBe(after[field] - before[field]);
  }
  expect(after.costUsd).toBeGreaterThan(before.costUsd);
});

test("Claude Code without lazy's tools is fatal, although it goes on", () => {
  expect(eventsOf("claude-code", "notools")[1]).toMatchObject({ type: "fatal", trouble: "tools" });
});

test("Claude Code says when its session is gone", () => {
  expect(eventsOf("claude-code", "lost")[0]).toMatchObject({ ok: false, trouble: "session-lost" });
});

test.each(["--dangerous", "../../x", "*", ""])("%p is not taken for a session id", (id) => {
  expect(harnessOf({ harness: "pi" }).parse(JSON.stringify({ type: "session", id }))).toBeEmpty();
});

test.each([
  ["You've hit your usage limit. Try again at 5:00 PM.", "usage-limit"],
  ["You've hit your 5-hour limit · resets 5:36pm (UTC)", "usage-limit"],
  ['429 {"error":{"code":"insufficient_quota"}}', "credential"],
  ["529 Overloaded", "overloaded"],
  ["stream disconnected before completion", "overloaded"],
  ["400 prompt is too long: 512 tokens over the maximum", undefined],
  ["unexpected status 404 Not Found: no model llama-503, url: http://127.0.0.1:4010/v1/responses", undefined],
])("%p is %p trouble", (text, trouble) => {
  expect(failure(text).trouble).toBe(trouble);
});
