import { errorText, refused } from "../common/errors.ts";
import { feed } from "../common/pipe.ts";
import { type Git, gitFailure, type ObjectId } from "./git.ts";

/** Where a container sees the project's objects, read-only. */
export const BORROWED_OBJECTS = "/lazy/objects";

/** The most that one recording may bring in, compressed. */
const MAX_IMPORT_BYTES: number = 2 * 1024 ** 3;

/** A pack with fewer objects is unpacked, as `git fetch` does, so that turns do not pile up packs. */
const UNPACK_LIMIT = 100;
const PACK_HEADER_BYTES = 12;

/** Takes in a pack from a sandbox, with every object checked, and proves that `tips` are whole commits. */
export async function importPack(
  git: Git,
  pack: AsyncIterable<Buffer>,
  tips: ObjectId[],
  known: ObjectId[],
): Promise<void> {
  const checks = ["--strict", `--max-input-size=${MAX_IMPORT_BYTES}`];
  let head = Buffer.alloc(0);
  let child: ReturnType<Git["spawn"]> | undefined;
  try {
    for await (let chunk of pack) {
      if (!child) {
        chunk = head = Buffer.concat([head, chunk]);
        if (head.length < PACK_HEADER_BYTES) continue;
        const small = head.readUInt32BE(8) < UNPACK_LIMIT;
        child = git.spawn(small ? ["unpack-objects", "-q", ...checks] : ["index-pack", "--stdin", ...checks]);
      }
      if (child.exitCode !== null) break;
      // Git stops reading at the first bad object; its exit code tells why.
      await feed(child.stdin, chunk);
    }
  } finally {
    if (child) await feed(child.stdin);
  }
  if (child && (await child.exited) !== 0) {
    const reason = errorText(gitFailure(["index-pack"], await new Response(child.stderr).text()));
    throw refused("the task's commits did not pass git's checks, or are larger than 2 GB", {
      code: "bad-objects",
      details: reason.split("\n").slice(1),
      hint: "Nothing was recorded. Have the agent rewrite those commits, with `lazy unblock`.",
    });
  }
  const stdin = [...tips.map((tip) => `${tip}^{commit}`), ...known.map((commit) => `^${commit}`), ""].join("\n");
  await git.run(["rev-list", "--objects", "--quiet", "--stdin"], { stdin });
}
