import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { readUntrusted } from "../common/files.ts";
import { feed } from "../common/pipe.ts";
import type { Change } from "./changes.ts";
import { Git, gitFailure, type ObjectId } from "./git.ts";

const ATTRIBUTES_LIMIT = 1 << 20;

export type FilteredChange = Change & { filter: string };

function mentionsFilter(file: string): boolean {
  try {
    return readUntrusted(file, ATTRIBUTES_LIMIT)?.includes("filter") ?? false;
  } catch {
    return true;
  }
}

/** Whether any attributes file in `checkouts` could give one of `changes` a filter. It runs no git. */
export function mayBeFiltered(gitDir: string, checkouts: string[], changes: Change[]): boolean {
  const folders = new Set(["."]);
  for (const { path } of changes) {
    if (path.endsWith(".gitattributes")) return true;
    for (let dir = dirname(path); !folders.has(dir); dir = dirname(dir)) folders.add(dir);
  }
  const files = checkouts.flatMap((top) => [...folders].map((dir) => join(top, dir, ".gitattributes")));
  return [join(gitDir, "info", "attributes"), ...files].some(mentionsFilter);
}

/** A tree in an index of its own, to ask for its attributes and replace its blobs. */
export class ScratchTree implements Disposable {
  private readonly dir = mkdtempSync(join(tmpdir(), "lazy-tree-"));
  private readonly env = { GIT_INDEX_FILE: join(this.dir, "index") };

  private constructor(private readonly git: Git) {}

  static async of(git: Git, tree: ObjectId): Promise<ScratchTree> {
    const scratch = new ScratchTree(git);
    await git.run(["read-tree", "--no-sparse-checkout", tree], { env: scratch.env });
    return scratch;
  }

  /** Those of `changes` that are files with a filter. */
  async filtered(changes: Change[]): Promise<FilteredChange[]> {
    const files = changes.filter(({ mode }) => mode.startsWith("100"));
    const stdin = files.map(({ path }) => `${path}\0`).join("");
    const answers = await this.git.fields(["check-attr", "--cached", "-z", "--stdin", "filter"], {
      stdin,
      env: this.env,
    });
    return files
      .map((change, index) => ({ ...change, filter: answers[3 * index + 2] ?? "unset" }))
      .filter(({ filter }) => !/^(unspecified|unset|set)$/.test(filter));
  }

  /** Passes a blob through the user's clean filter, in the user's checkout, as `git add` there would. */
  async clean({ path, id, filter }: FilteredChange): Promise<ObjectId> {
    const attributes = join(this.dir, "attributes");
    // The task may have added the rule, which the user's checkout does not have yet.
    writeFileSync(attributes, `* filter=${filter}\n`);
    const settings = { "core.attributesFile": attributes, [`filter.${filter}.required`]: "true" };
    const git = new Git({ ...this.git.place, settings });
    const [reader, writer] = [
      git.spawn(["cat-file", "blob", id]),
      git.spawn(["hash-object", "-w", "--stdin", `--path=${path}`]),
    ];
    const output = Promise.all([new Response(writer.stdout).text(), new Response(writer.stderr).text()]);
    for await (const chunk of reader.stdout) await feed(writer.stdin, chunk);
    await feed(writer.stdin);
    const [[cleaned, stderr], ...codes] = await Promise.all([output, reader.exited, writer.exited]);
    if (codes.some((code) => code !== 0)) throw gitFailure([`filter ${filter} on ${path}`], stderr);
    return cleaned.trim();
  }

  /** The tree with `changes` written into it. */
  async with(changes: Change[]): Promise<ObjectId> {
    const stdin = changes.map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`).join("");
    await this.git.run(["update-index", "-z", "--index-info"], { stdin, env: this.env });
    return this.git.run(["write-tree"], { env: this.env });
  }

  [Symbol.dispose](): void {
    rmSync(this.dir, { recursive: true, force: true });
  }
}
