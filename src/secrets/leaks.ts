import { refused } from "../common/errors.ts";
import { feedAll } from "../common/pipe.ts";
import { count, keepFirst, printable } from "../common/text.ts";
import { type Git, gitFailure, type ObjectId } from "../git/git.ts";
import { linesOf, mask, spellings } from "./mask.ts";

/** A shorter line of a long secret, such as `"version": 1`, proves nothing alone. */
const MIN_LINE_LENGTH = 12;
const PEM_FRAME = /^-----(BEGIN|END) [A-Z0-9 ]+-----$/;
const SUBMODULE_MODE = "160000";
const DIFF = ["diff-tree", "-r", "-z", "--raw", "-M", "--diff-filter=d"];

interface Change {
  path: string;
  isNewName: boolean;
  blob?: ObjectId;
  /** What the file was in each parent. */
  before: ObjectId[];
}

/** How often each needle occurs in an object. Objects with none are left out. */
type Tally = Map<ObjectId, number[]>;

function needlesOf(secrets: string[]): Buffer[] {
  const values = secrets.filter(Boolean).flatMap((secret) => {
    const lines = linesOf(secret, MIN_LINE_LENGTH).filter((line) => !PEM_FRAME.test(line));
    return [secret, secret.trim() || secret, ...lines];
  });
  const wide = [...new Set(values)].map((value) => Buffer.from(value, "utf16le"));
  return [...[...new Set(values.flatMap(spellings))].map((text) => Buffer.from(text)), ...wide];
}

/** Reads `--raw -z` records, which have one colon, mode and object name more for each parent of a merge. */
function parseChanges(fields: string[]): Change[] {
  const changes: Change[] = [];
  for (let index = 0; index < fields.length; ) {
    const record = fields[index++] ?? "";
    const parents = record.lastIndexOf(":") + 1;
    const words = record.slice(parents).split(" ");
    const status = words.pop() ?? "";
    if (parents === 1 && status.startsWith("R")) index++;
    const blobs = words
      .slice(parents + 1)
      .map((id, side) => (words[side] === SUBMODULE_MODE || /^0+$/.test(id) ? undefined : id));
    const blob = blobs.pop();
    const before = blobs.filter((id) => id !== undefined);
    changes.push({ path: fields[index++] ?? "", isNewName: /^[AR]+\d*$/.test(status), blob, before });
  }
  return changes;
}

/** Streams the objects past the needles, so that a file of any size takes little memory. */
async function tally(git: Git, ids: ObjectId[], needles: Buffer[]): Promise<Tally> {
  const found: Tally = new Map();
  if (ids.length === 0) return found;
  const args = ["cat-file", "--batch", "--buffer"];
  const child = git.spawn(args);
  const stderr = new Response(child.stderr).text();
  void feedAll(child.stdin, `${[...new Set(ids)].join("\n")}\n`);

  const overlap = needles.reduce((longest, needle) => Math.max(longest, needle.length), 0);
  let [header, id, left, tail] = ["", "", 0, Buffer.alloc(0)];
  const scan = (piece: Buffer): void => {
    const window = Buffer.concat([tail, piece]);
    needles.forEach((needle, index) => {
      // A match that lies wholly in the tail has been counted.
      const first = Math.max(0, tail.length - needle.length + 1);
      for (let at = window.indexOf(needle, first); at >= 0; at = window.indexOf(needle, at + 1)) {
        const counts = found.get(id) ?? needles.map(() => 0);
        counts[index] = (counts[index] ?? 0) + 1;
        found.set(id, counts);
      }
    });
    tail = window.subarray(-overlap);
  };
  for await (const bytes of child.stdout as unknown as AsyncIterable<Uint8Array>) {
    let chunk = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    while (chunk.length > 0) {
      if (left > 0) {
        const taken = Math.min(left, chunk.length);
        // Git ends each object with a newline of its own.
        scan(chunk.subarray(0, Math.min(left - 1, taken)));
        [left, chunk] = [left - taken, chunk.subarray(taken)];
        continue;
      }
      const end = chunk.indexOf("\n");
      header += chunk.toString("latin1", 0, end < 0 ? chunk.length : end);
      if (end < 0) break;
      const [name = "", , size] = header.split(" ");
      if (size === undefined) throw gitFailure(args, header);
      [header, id, left, tail, chunk] = ["", name, Number(size) + 1, Buffer.alloc(0), chunk.subarray(end + 1)];
    }
  }
  if ((await child.exited) !== 0) throw gitFailure(args, await stderr);
  return found;
}

/** The paths whose change adds a secret. One that a file already held is not the change's doing. */
async function leakingPaths(git: Git, changes: Change[], needles: Buffer[]): Promise<Set<string>> {
  const now = await tally(
    git,
    changes.flatMap(({ blob }) => blob ?? []),
    needles,
  );
  const earlier = await tally(
    git,
    changes.flatMap(({ blob = "", before }) => (now.has(blob) ? before : [])),
    needles,
  );
  const leaks = ({ path, isNewName, blob = "", before }: Change): boolean =>
    (isNewName && needles.some((needle) => Buffer.from(path).includes(needle))) ||
    (now.get(blob) ?? []).some(
      (times, index) => times > Math.max(0, ...before.map((id) => earlier.get(id)?.[index] ?? 0)),
    );
  return new Set(changes.filter(leaks).map(({ path }) => path));
}

async function leaksInHistory(git: Git, base: ObjectId, tip: ObjectId, needles: Buffer[]): Promise<string[]> {
  const listed = await git.run(["rev-list", `${base}..${tip}`]);
  if (!listed) return [];
  const changes = await git.fields([...DIFF, "--stdin", "--root", "-c", "--no-commit-id"], { stdin: `${listed}\n` });
  const paths = await leakingPaths(git, parseChanges(changes), needles);
  const messages = await tally(git, listed.split("\n"), needles);
  return [...paths, ...[...messages.keys()].map((id) => `the message of commit ${id.slice(0, 10)}`)];
}

/** Refuses if `tip` adds a secret to `base`; with `commits`, also if a commit in between or its message does. */
export async function assertNoSecrets(
  git: Git,
  { base, tip, commits }: { base: ObjectId; tip: ObjectId; commits: boolean },
  secrets: string[],
): Promise<void> {
  const needles = needlesOf(secrets);
  if (needles.length === 0) return;
  const refuse = (places: string[], message: string, advice: string): void => {
    if (places.length === 0) return;
    const details = keepFirst(places).map((place) => printable(mask(place, secrets)));
    throw refused(message, { code: "secret-leak", details, hint: `Nothing was changed. ${advice}` });
  };
  const files = [...(await leakingPaths(git, parseChanges(await git.fields([...DIFF, base, tip])), needles))];
  refuse(
    files,
    `the changes hold a secret's value in ${count(files.length, "file")}`,
    "Have the agent take it out with `lazy unblock`. If the value is no secret, `lazy env unset` it.",
  );
  if (!commits) return;
  refuse(
    await leaksInHistory(git, base, tip, needles),
    "the task's commits hold a secret's value, though the final files do not",
    "`lazy accept` without --merge lands only the final files; or have the agent rewrite its commits.",
  );
}
