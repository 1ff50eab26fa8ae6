import type { Project } from "../../src/config/project.ts";
import { indexDocuments } from "../../src/store/search-index.ts";
import { openStore } from "../../src/store/store.ts";

const FREQUENT =
  `the to and a in of is it for that test now with file not fix this when add error on function so type but
  return from value call config user request passes change server after cache module before query retry timeout handler
  schema token session import build parser index route migration buffer socket login render worker queue stream lock`.split(
    /\s+/,
  );
const SYLLABLES = "ba co de fi gu ha je ki lo mu na pe qui ro sa te vi wo xa ze".split(" ");
const VOCABULARY = 20_000;
const VERBS = ["Fix", "Add", "Remove", "Speed up", "Document", "Test", "Rename", "Simplify"];
const ODD = ["foo.bar()", "--dry-run", "c++", "don't", "café", "テストを修正しました", "=>", "src/api/user.ts:42"];

/** The word of a rank. Words are used as in real prose: twice the rank, half as often. */
export function wordOfRank(rank: number) {
  return FREQUENT[rank] ?? [...rank.toString(20)].map((digit) => SYLLABLES[Number.parseInt(digit, 20)]).join("");
}

/** In nearly every text, in some hundreds of 100,000, and in a few dozen. */
export const SEARCH_WORDS = { commonest: wordOfRank(0), usual: wordOfRank(1000), rare: wordOfRank(19_000) };

export interface StoreSize {
  tasks: number;
  /** Messages and replies, in all. */
  turns: number;
  /** How many of the tasks, the newest, are unfinished. None has a worktree or is running, so no daemon acts on them. */
  open: number;
}

/** Fills a project's store with the same made-up history each time. The codes are task-1, task-2 and so on. */
export function fillStore(project: Project, { tasks, turns, open }: StoreSize) {
  let seed = 1;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  const below = (limit: number) => Math.floor(random() * limit);
  const pick = <T>(items: T[]) => items[below(items.length)] as T;
  const vocabulary = Array.from({ length: VOCABULARY }, (_, rank) => wordOfRank(rank));
  const word = () => (random() < 0.002 ? pick(ODD) : vocabulary[Math.floor(VOCABULARY ** random()) - 1]);
  const words = (amount: number) => Array.from({ length: amount }, word).join(" ");
  const title = () => `${pick(VERBS)} the ${words(3 + below(6))}`;
  const prose = (sentences: number) =>
    Array.from({ length: sentences }, () => `The ${words(6 + below(14))}.${random() < 0.3 ? "\n\n" : " "}`)
      .join("")
      .trim();
  const hex = (length: number) => Bun.CryptoHasher.hash("sha1", `${random()}`, "hex").slice(0, length);

  const { db } = openStore(project);
  const insert = (table: string, row: Record<string, unknown>) => {
    const values = Object.values(row).map((value) =>
      value && typeof value === "object" ? JSON.stringify(value) : value,
    );
    db.query(`INSERT INTO ${table} (${Object.keys(row)}) VALUES (${values.map(() => "?")})`).run(
      ...(values as string[]),
    );
  };
  const now = Date.now();
  db.transaction(() => {
    for (let index = 0; index < tasks; index++) {
      const [id, code, agent] = [hex(12), `task-${index + 1}`, pick(["claude-code", "claude-code", "codex", "pi"])];
      const isOpen = index >= tasks - open;
      const status = isOpen
        ? pick(["blocked", "blocked", "blocked", "backlog"])
        : random() < 0.9
          ? "complete"
          : "abandoned";
      const createdAt = now - (tasks - index) * 1_800_000;
      const size = { files: 1 + below(12), additions: below(400), deletions: below(120) };
      const standing = { of: "", ...size, behind: isOpen ? below(3) : 0, conflicts: false };
      const spent = {
        tokens: below(900_000),
        costUsd: below(400) / 100,
        verdict: random() < 0.9 ? "passed" : "failed",
      };
      const place = { branch: `lazy/${code}`, target: "main", createdAt, updatedAt: createdAt + 900_000 };
      insert("tasks", { id, code, kind: "task", goal: title(), status, agent, standing, ...place, ...spent });
      if (status === "blocked" && random() < 0.2)
        insert("questions", { task: id, text: `Should ${words(8)}?`, createdAt });
      const own = Math.floor(((index + 1) * turns) / tasks) - Math.floor((index * turns) / tasks);
      for (let step = 0; step < own; step++) {
        const base = { task: id, createdAt: createdAt + step * 60_000 };
        if (step % 2 === 0) {
          insert("turns", { ...base, role: "human", kind: step ? "feedback" : "prompt", text: prose(1 + below(3)) });
          continue;
        }
        const usage = {
          inputTokens: below(150_000),
          outputTokens: below(6000),
          cachedTokens: 0,
          costUsd: below(80) / 100,
        };
        const commits = [{ sha: hex(40), subject: title(), body: prose(below(2)) }];
        const ended = { outcome: "done", endedAt: base.createdAt + below(60_000), agent, usage, commits };
        insert("turns", {
          ...base,
          role: "agent",
          kind: "turn",
          number: (step + 1) / 2,
          text: prose(2 + below(9)),
          ...ended,
        });
      }
    }
    indexDocuments(db);
  })();
  db.run("PRAGMA wal_checkpoint(TRUNCATE)");
  db.close();
}
