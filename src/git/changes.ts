import type { Git, ObjectId } from "./git.ts";

export const GITLINK_MODE = "160000";

/** An entry that a change adds or alters. */
export interface Change {
  path: string;
  mode: string;
  id: ObjectId;
  isNew: boolean;
}

export interface Changes {
  written: Change[];
  /** The objects that the change took away from their paths. One that turns up elsewhere was only moved. */
  replaced: Set<ObjectId>;
}

function parse(fields: string[]): Changes {
  const changes: Changes = { written: [], replaced: new Set() };
  for (let index = 0; index < fields.length; index += 2) {
    const words = (fields[index] ?? "").trim().split(" ");
    // A merge's record has a mode and an object for each parent, then the result's, then a status letter for each.
    const [status = "", id = ""] = [words.pop(), words.pop()];
    const parents = status.length;
    for (const before of words.slice(parents + 1)) changes.replaced.add(before);
    if (!status.includes("D"))
      changes.written.push({
        path: fields[index + 1] ?? "",
        mode: words[parents] ?? "",
        id,
        isNew: /^A+$/.test(status),
      });
  }
  return changes;
}

const RAW = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];

export async function changesBetween(git: Git, from: string, to: string): Promise<Changes> {
  return parse(await git.fields([...RAW, from, to]));
}

/** What any of the commits that `to` has and `from` lacks changes. */
export async function changesInHistory(git: Git, from: ObjectId, to: ObjectId): Promise<Changes> {
  const stdin = `${await git.run(["rev-list", `${from}..${to}`])}\n`;
  return parse(await git.fields([...RAW, "--stdin", "--root", "-c", "--no-commit-id"], { stdin }));
}
