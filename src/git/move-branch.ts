import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { errorCode, errorText, failed, refused } from "../common/errors.ts";
import { unlessMissing } from "../common/files.ts";
import { feed } from "../common/pipe.ts";
import { count, keepFirst } from "../common/text.ts";
import { changesBetween, GITLINK_MODE } from "./changes.ts";
import { type Git, gitFailure, type ObjectId } from "./git.ts";
import { branchRef } from "./refs.ts";
import { undoCheckout } from "./undo-checkout.ts";

const LOCK_RETRIES = 20;
const LOCK_PAUSE_MS = 100;
const PATHS_PER_COMMAND = 1000;

/** How git refuses a checkout before it has written anything. */
const UNTOUCHED = /not uptodate|would be (overwritten|removed)|would lose|resolve your current index|index\.lock/;

/** An editor's own `git status` holds the index lock for a moment; git itself does not wait for it. */
async function readTree(git: Git, args: string[]): Promise<void> {
  for (let tries = 0; ; tries++) {
    try {
      await git.run(["read-tree", ...args]);
      return;
    } catch (error) {
      const lock = /'(.*index\.lock)'/.exec(errorText(error))?.[1];
      if (!lock) throw error;
      if (tries === LOCK_RETRIES) {
        throw refused(`another git command holds ${lock}`, {
          code: "index-locked",
          hint: "Let it finish, and try again. If none is running, one has crashed: delete that file.",
        });
      }
      await Bun.sleep(LOCK_PAUSE_MS);
    }
  }
}

/** Brings an index to `to`, whose files are on disk already. What else is staged stays staged where it can. */
export async function followIndex(git: Git, from: ObjectId | null, to: ObjectId): Promise<void> {
  const reset = (): Promise<void> => readTree(git, ["--reset", "-i", to]);
  await (from ? readTree(git, ["-m", "-i", from, to]).catch(reset) : reset());
}

async function listFiles(git: Git, which: "--others" | "--cached", paths: string[]): Promise<string[]> {
  const batches: string[][] = [];
  for (let at = 0; at < paths.length; at += PATHS_PER_COMMAND)
    batches.push(await git.fields(["ls-files", "-z", which, "--", ...paths.slice(at, at + PATHS_PER_COMMAND)]));
  return batches.flat();
}

function liesInRepository(top: string, path: string): boolean {
  const folder = dirname(path);
  return folder !== "." && (existsSync(join(top, folder, ".git")) || liesInRepository(top, folder));
}

/** Untracked and ignored files where `to` adds one. Git would overwrite the ignored ones without a word. */
async function untrackedInTheWay(git: Git, from: ObjectId, to: ObjectId): Promise<string[]> {
  const added = await git.fields(["diff-tree", "-r", "-z", "--name-only", "--diff-filter=AT", from, to]);
  const occupied = new Set<string>();
  for (const file of added) {
    for (let path = file; path !== "."; path = dirname(path)) {
      const stats = unlessMissing(() => lstatSync(join(git.place.cwd, path)));
      if (stats && (path === file || !stats.isDirectory())) occupied.add(path);
      if (stats) break;
    }
  }
  if (occupied.size === 0) return [];
  // Git lists another repository as one folder, and none of the files in it.
  const unlisted = [...occupied].filter((path) => liesInRepository(git.place.cwd, path));
  const [others, tracked, { written }] = await Promise.all([
    listFiles(git, "--others", [...occupied]),
    listFiles(git, "--cached", unlisted),
    changesBetween(git, from, to),
  ]);
  // A clone stays as it is where a submodule is added.
  const submodules = written.filter(({ mode }) => mode === GITLINK_MODE).map(({ path }) => `${path}/`);
  const safe = new Set([...tracked, ...submodules]);
  return [...others, ...unlisted].filter((path) => !safe.has(path));
}

/** Brings a checkout's files and index from one commit to another, keeping unrelated edits, or refuses untouched. */
export async function followFiles(git: Git, from: ObjectId, to: ObjectId): Promise<void> {
  let blocking = await untrackedInTheWay(git, from, to);
  let failure: unknown;
  if (blocking.length === 0) {
    try {
      // A file that was only touched looks edited until the index is refreshed, which is slow enough to try without.
      return await readTree(git, ["-m", "-u", from, to]).catch(async (error: unknown) => {
        if (errorCode(error) === "index-locked" || !UNTOUCHED.test(errorText(error))) throw error;
        // On a lock it fails without a word, so that is left for read-tree to report.
        await git.run(["update-index", "-q", "--ignore-submodules", "--refresh"], { allow: [1, 128] });
        await readTree(git, ["-m", "-u", from, to]);
      });
    } catch (error) {
      if (!UNTOUCHED.test(errorText(error))) throw await undoCheckout(git, from, to, error);
      failure = error;
    }
  }
  const status = await git.fields(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"]);
  const changing = new Set(await git.fields(["diff-tree", "-r", "-z", "--name-only", from, to]));
  blocking = [...new Set([...blocking, ...status.map((entry) => entry.slice(3)).filter((path) => changing.has(path))])];
  if (blocking.length === 0) throw failure;
  throw refused(`local changes to ${count(blocking.length, "file")} in ${git.place.cwd} would be overwritten`, {
    code: "local-changes",
    details: keepFirst(blocking),
    hint: "Nothing was changed. Commit, stash or move them, and try again.",
  });
}

export interface BranchMove {
  branch: string;
  from: ObjectId;
  to: ObjectId;
  /** For the reflog. */
  why: string;
  /** Updates the branch's checkout. It runs under the ref's lock, so that no commit can come in between. */
  follow?: () => Promise<void>;
}

/** Moves the branch only if nobody else has, so that a racing commit is never overwritten. Throws `moved` if one did. */
export async function moveBranch(git: Git, { branch, from, to, why, follow }: BranchMove): Promise<void> {
  const args = ["update-ref", "-m", why, "--stdin"];
  const child = git.spawn(args);
  const replies = child.stdout.getReader();
  /** If lazy dies before "commit", git sees the end of its input and gives the lock back. */
  const step = async (commands: string, last: string): Promise<void> => {
    await feed(child.stdin, `${commands}${last}\n`);
    for (let seen = ""; !seen.includes(`${last}: ok`); ) {
      const { value, done } = await replies.read();
      if (done) throw gitFailure(args, await new Response(child.stderr).text());
      seen += Buffer.from(value).toString();
    }
  };
  try {
    await step(`start\nupdate ${branchRef(branch)} ${to} ${from}\n`, "prepare").catch((error: unknown) => {
      if (errorCode(error) !== "git" || !errorText(error).includes("but expected")) throw error;
      throw failed(`${branch} moved while lazy was updating it`, { code: "moved", hint: "Try again." });
    });
    await follow?.();
    await step("", "commit");
  } finally {
    await feed(child.stdin);
    await child.exited;
  }
}
