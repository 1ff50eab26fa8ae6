import { Database } from "bun:sqlite";
import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { LazyError } from "../../src/common/errors.ts";
import { migrate } from "../../src/store/migrations.ts";
import { searchStore } from "../../src/store/search.ts";
import { parseQuery } from "../../src/store/search-query.ts";
import { Store } from "../../src/store/store.ts";

const SEEDED = { seed: 20270102, numRuns: 300 };

function emptyStore() {
  const db = new Database(":memory:");
  db.run("PRAGMA foreign_keys = ON");
  migrate(db);
  return new Store(db);
}

const addTask = (store, code, goal, fields = {}) =>
  store.tasks.add({
    code,
    goal,
    kind: "task",
    agent: "claude-code",
    branch: `lazy/${code}`,
    target: "main",
    ...fields,
  });

/** A store with one task for each text, whose code is its place in the list. */
function storeOf(texts) {
  const store = emptyStore();
  for (const [index, text] of texts.entries()) addTask(store, `${index}`, text);
  return store;
}

const search = (store, query, limit = 100) => searchStore(store, parseQuery(query), limit);
const marked = ({ snippet, highlights }) => highlights.map(([start, end]) => snippet.slice(start, end));

describe("what a programmer types", () => {
  const texts = [
    "Call foo.bar(1) first",
    "bar comes before foo",
    "Port it to C++ soon",
    "Plan C is a flag day",
    "Don’t pass --flag twice",
    "Le café est fermé",
    "Reactのテストを修正しました",
    "ｶﾞｲﾄﾞを読む",
    "Use x => x, not std::vector",
    'He said "hello world',
    "Ship it 🚀 to the Straße",
    "Read .env, then the env of the shell",
    "ПРИВЕТ, мир",
    "To be OR not",
  ];
  const store = storeOf(texts);

  test.each([
    ["foo.bar()", [0], ["foo.bar"]],
    ["c++", [2], ["C++"]],
    ["don't", [4], ["Don’t"]],
    ["--flag", [4], ["--flag"]],
    ["flag", [3, 4], ["flag"]],
    ["cafe FERMÉ", [5], ["café", "fermé"]],
    ["cafe\u0301", [5], ["café"]],
    ["修正", [6], ["修正"]],
    ["テスト react", [6], ["React", "テスト"]],
    ["正修", [], []],
    ["ガイド", [7], ["ｶﾞｲﾄﾞ"]],
    ["=>", [8], ["=>"]],
    ["std::vector", [8], ["std::vector"]],
    ['"hello wor*', [9], ["hello", "world"]],
    ["🚀", [10], ["🚀"]],
    ["strasse", [10], ["Straße"]],
    [".env", [11], [".env"]],
    ["привет", [12], ["ПРИВЕТ"]],
    ["be OR", [13], ["be", "OR"]],
    ['"before foo"', [1], ["before foo"]],
    ["foo NOT first", [1], ["foo"]],
    ["foo AND first", [0], ["foo", "first"]],
    ["c NOT c++", [3], ["C"]],
    ["c++ OR 🚀 OR café", [2, 5, 10], ["C++"]],
    ["it soon OR ship", [2, 10], ["it", "soon"]],
  ])("%s", (query, expected, highlights) => {
    const hits = search(store, query).sort((a, b) => Number(a.task) - Number(b.task));
    expect(hits.map(({ task }) => Number(task))).toEqual(expected);
    expect(hits.slice(0, 1).flatMap(marked)).toEqual(highlights);
  });

  test("no query fails, but for a filter's wrong value", () => {
    const syntax = fc.constantFrom(
      ..."\"'*()^:-+{}\\%_\0 ",
      " OR ",
      " NOT ",
      " AND ",
      "NEAR(",
      "in:",
      "after:",
      "foo",
      "\ud83d",
    );
    const query = fc
      .array(fc.oneof(syntax, fc.string({ unit: "binary", maxLength: 4 })))
      .map((parts) => parts.join(""));
    const property = fc.property(query, (text) => {
      try {
        expect(search(store, text)).toBeArray();
      } catch (error) {
        expect(error).toBeInstanceOf(LazyError);
        expect(error.message).toMatch(/^(in|after): /);
      }
    });
    fc.assert(property, { ...SEEDED, numRuns: 1500 });
  });

  test("any word of a text, as it was typed, finds that text", () => {
    const word = fc.oneof(fc.string({ minLength: 1 }), fc.string({ unit: "grapheme", minLength: 1 }));
    const words = fc.array(
      word.filter((each) => !/\s/.test(each)),
      { minLength: 1, maxLength: 5 },
    );
    const property = fc.property(words, (all) => {
      const store = storeOf([all.join(" ")]);
      for (const each of all) expect(search(store, each)).toHaveLength(1);
    });
    fc.assert(property, SEEDED);
  });

  test("a query past the limits is refused", () => {
    expect(() => search(store, "a ".repeat(201))).toThrow("at most 200 terms");
    expect(() => search(store, "=> ".repeat(25))).toThrow("at most 24 terms");
    expect(search(store, `"${"=> ".repeat(25)}"`)).toEqual([]);
  });

  test("AND, OR and NOT agree with sets", () => {
    const terms = ["red", "green", "c++", "=>", "修正"];
    const subsets = Array.from({ length: 32 }, (_, bits) => terms.filter((_, index) => bits & (1 << index)));
    const store = storeOf(subsets.map((subset) => `c ${subset.join(" x ")}`));
    const some = (minLength) => fc.subarray(terms, { minLength, maxLength: 3 });
    const property = fc.property(fc.array(some(1), { maxLength: 3 }), some(0), (groups, excluded) => {
      const query = [...groups.map((group) => group.join(" OR ")), ...excluded.map((term) => `NOT ${term}`)].join(" ");
      const expected = subsets.filter(
        (has) =>
          groups.every((group) => group.some((term) => has.includes(term))) &&
          !excluded.some((term) => has.includes(term)),
      );
      expect(new Set(search(store, query).map(({ task }) => subsets[Number(task)]))).toEqual(new Set(expected));
    });
    fc.assert(property, SEEDED);
  });
});

describe("a project's history", () => {
  const store = emptyStore();
  const old = addTask(store, "old", "Tune the cache", {
    status: "complete",
    createdAt: new Date(2020, 5, 15, 12).getTime(),
  });
  const fix = addTask(store, "fix", "Fix the login", { status: "blocked", agent: "codex" });
  const builder = addTask(store, "_builder", "Plan the cache", { kind: "builder" });
  const check = addTask(store, "_check", "Check the cache", { kind: "check" });
  for (const kind of ["prompt", "feedback", "comment"])
    store.turns.add({ task: fix.id, role: "human", kind, text: `A ${kind} that mentions the cache in passing` });
  const turn = store.turns.add({ task: fix.id, role: "agent", kind: "turn", text: "draft", agent: "pi" });
  store.turns.update(turn.id, {
    text: "The cache was stale",
    commits: [{ sha: "abc123", subject: "Expire", body: "the cache" }],
  });
  store.requests.raise(fix.id, "Drop the cache?");
  store.turns.addNote(check.id, "cache");
  store.turns.addNotice(old.id, "cache");
  for (const task of [fix.id, builder.id, null])
    store.conversations.capture({ task, agent: "pi", session: "s" }, [
      { role: "human", text: "Why a cache?", at: null },
    ]);
  const found = (query) =>
    search(store, query)
      .map(({ task, kind }) => `${task} ${kind}`)
      .sort();

  test("every kind of text is found, and nothing of a check", () => {
    expect(found("cache")).toEqual([
      "_builder conversation",
      ...["comment", "commit", "conversation", "feedback", "prompt", "question", "reply"].map((kind) => `fix ${kind}`),
      "null conversation",
      "old goal",
    ]);
    expect(search(store, "expire")).toMatchObject([{ commit: "abc123", turn: 1, snippet: "Expire the cache" }]);
    expect(search(store, "why task:fix")).toMatchObject([{ conversation: 1, agent: "pi" }]);
  });

  test("a goal ranks first, and a replaced text is gone", () => {
    expect(search(store, "cache", 1)).toMatchObject([{ task: "old" }]);
    expect(found("draft")).toEqual([]);
  });

  test("filters", () => {
    expect(found("cache status:complete")).toEqual(["old goal"]);
    expect(found("cache in:replies,commits")).toEqual(["fix commit", "fix reply"]);
    expect(found("in:goal agent:codex")).toEqual(["fix goal"]);
    expect(found(`in:goal task:old OR task:${fix.id}`)).toEqual(["fix goal", "old goal"]);
    expect(found("why NOT task:fix")).toEqual(["_builder conversation", "null conversation"]);
    expect(found("after:2020-06-15 before:2020-06-16")).toEqual(["old goal"]);
    expect(found("before:2020-06-15")).toEqual([]);
    expect(found("in:goal after:2h")).toEqual(["fix goal"]);
    expect(() => found("after:2026-02-30")).toThrow("takes a date");
    expect(() => found("status:blokced")).toThrow("is one of");
    expect(() => found("task:fox")).toThrow('there is no task "fox"');
  });
});

test("a snippet is one safe line, from where the most terms are", () => {
  const filler = "lorem ipsum ".repeat(5000);
  const [hit] = search(storeOf([`alpha ${filler}\x1b[2J alpha\r\n\x07beta ${filler}`]), "alpha beta");
  expect(hit.snippet).toMatch(/^…[a-z ]+ alpha beta [a-z ]+…$/);
  expect(marked(hit)).toEqual(["alpha", "beta"]);
});
