import * as z from "zod";
import { refused } from "../common/errors.ts";
import { patchOf } from "../git/diff.ts";
import { type Git, OBJECT_ID } from "../git/git.ts";
import { defineQuery } from "../operations/operation.ts";

const MAX_FILE_MB = 50;

/** A longer patch is sent only when it is asked for again, with `evenIfLarge`. */
const LARGE_PATCH_BYTES = 300_000;

const commit = z.string().regex(OBJECT_ID);
const path = z.string().regex(/^[^\0]{1,4096}$/);

/** Refuses a file that would stall the daemon and the page. One that the commit lacks has no size. */
async function assertShowable(git: Git, commit: string, path: string): Promise<void> {
  const size = Number(await git.run(["cat-file", "-s", `${commit}:${path}`], { allow: [128] }));
  if (size > MAX_FILE_MB * 1e6) {
    throw refused(`this file has ${Math.ceil(size / 1e6)} MB, and the dashboard shows up to ${MAX_FILE_MB} MB`, {
      hint: "Use `lazy diff`.",
    });
  }
}

export const filePatch = defineQuery({
  description: "One file's patch between two commits. Null if it is large.",
  roles: ["person"],
  input: z.strictObject({ from: commit, to: commit, path, oldPath: path.nullable(), evenIfLarge: z.boolean() }),
  async run({ git }, { from, to, path, oldPath, evenIfLarge }): Promise<string | null> {
    await Promise.all([assertShowable(git, from, oldPath ?? path), assertShowable(git, to, path)]);
    const patch = await patchOf(git, from, to, [oldPath ?? path, path]);
    return patch.length > LARGE_PATCH_BYTES && !evenIfLarge ? null : patch.toString();
  },
});

export const fileContent = defineQuery({
  description: "A file as a commit has it.",
  roles: ["person"],
  input: z.strictObject({ commit, path, encoding: z.enum(["utf8", "base64"]) }),
  async run({ git }, { commit, path, encoding }): Promise<string> {
    await assertShowable(git, commit, path);
    return (await git.result(["cat-file", "blob", `${commit}:${path}`])).stdout.toString(encoding);
  },
});
