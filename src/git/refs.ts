import { keepStart } from "../common/text.ts";
import type { Commit } from "../store/turns.ts";
import type { Git, ObjectId } from "./git.ts";

const MAX_LISTED_COMMITS = 1000;
const MAX_MESSAGE = 20_000;

export const branchRef = (branch: string): string => `refs/heads/${branch}`;

/** The object that each revision names, or undefined where there is none. One process serves them all. */
export async function resolveAll(git: Git, revisions: string[]): Promise<(ObjectId | undefined)[]> {
  const stdin = revisions.map((revision) => `${revision}\n`).join("");
  const lines = (await git.run(["cat-file", "--batch-check=%(objectname)"], { stdin })).split("\n");
  return revisions.map((_, index) => (lines[index]?.includes(" ") ? undefined : lines[index]));
}

export async function branchTip(git: Git, branch: string): Promise<ObjectId | undefined> {
  return (await resolveAll(git, [branchRef(branch)]))[0];
}

/** The branch that HEAD names; undefined when it is detached. */
export async function currentBranch(git: Git): Promise<string | undefined> {
  return /^refs\/heads\/(.+)/.exec(await git.run(["symbolic-ref", "-q", "HEAD"], { allow: [1] }))?.[1];
}

export function isAncestor(git: Git, ancestor: ObjectId, of: ObjectId): Promise<boolean> {
  return git.test(["merge-base", "--is-ancestor", ancestor, of]);
}

/** Points each ref at its commit, or deletes it for null, all in one transaction. */
export async function setRefs(git: Git, refs: Record<string, ObjectId | null>): Promise<void> {
  const lines = Object.entries(refs).map(([name, commit]) =>
    commit ? `update ${name} ${commit}\n` : `delete ${name}\n`,
  );
  if (lines.length > 0) await git.run(["update-ref", "--stdin"], { stdin: lines.join("") });
}

export interface NewCommit {
  tree: ObjectId;
  parents: ObjectId[];
  message: string;
}

/** Never signs unless asked: a signing program may prompt. */
export function commitTree(
  git: Git,
  { tree, parents, message }: NewCommit,
  options: { sign?: boolean; env?: Record<string, string> } = {},
): Promise<ObjectId> {
  const args = [
    "commit-tree",
    options.sign ? "-S" : "--no-gpg-sign",
    ...parents.flatMap((parent) => ["-p", parent]),
    tree,
  ];
  return git.run(args, { stdin: `${message.replaceAll("\0", "").trim()}\n`, env: options.env });
}

/** The commits that `tip` has and none of `known` has, oldest first. */
export async function listCommits(git: Git, tip: ObjectId, known: ObjectId[]): Promise<Commit[]> {
  const range = [tip, ...known.map((commit) => `^${commit}`)];
  const format = ["-z", "--format=%H%n%s%n%b", "--reverse", `--max-count=${MAX_LISTED_COMMITS}`];
  return (await git.fields(["log", ...format, ...range, "--"])).map((entry) => {
    const [sha = "", subject = "", ...body] = keepStart(entry, MAX_MESSAGE).split("\n");
    return { sha, subject, body: body.join("\n").trim() };
  });
}
