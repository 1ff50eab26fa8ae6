import { failed } from "../../common/errors.ts";
import { keepFirst, sha256 } from "../../common/text.ts";
import type { Git } from "../../git/git.ts";

/** gh's exit code when nobody is logged in. */
const NEEDS_LOGIN = 4;
const NOT_GITHUB = /none of the git remotes|no git remotes|gh auth login/;

export interface PullRequest {
  remote: string;
  branch: string;
  target: string;
  title: string;
  body: string;
  draft: boolean;
}

export interface Opened {
  url: string;
  action: "opened" | "updated";
}

/** The mark tells lazy's own text from one that a person has edited, which is left alone. */
const marked = (text: string): string => `${text.trim()}\n\n<!-- lazy ${sha256(text.trim()).slice(0, 12)} -->`;

const isUntouched = (body: string): boolean => body.trim() === marked(body.replace(/<!-- lazy \w+ -->\s*$/, "")).trim();

/** A fork's branch goes by its owner's name. gh refuses that form for an organisation, so it is used only if needed. */
async function headOf(git: Git, { remote, branch }: PullRequest): Promise<string> {
  const lines = (await git.run(["remote", "-v"])).split("\n").filter((line) => line.includes(" (fetch)"));
  const ownerIn = (line: string): string | undefined => /[:/]([\w.-]+)\/[^/\s]+\/? \(fetch\)/.exec(line)?.[1];
  const owner = ownerIn(lines.find((line) => line.startsWith(`${remote}\t`)) ?? "");
  return owner && remote !== "upstream" && lines.some((line) => ownerIn(line) !== owner)
    ? `${owner}:${branch}`
    : branch;
}

/** Opens or updates the branch's pull request. Undefined if there is no gh, or it does not know this forge. */
export async function openPullRequest(git: Git, request: PullRequest): Promise<Opened | undefined> {
  const { cwd, env } = git.place;
  const program = Bun.which("gh", { PATH: env.PATH ?? "" });
  if (!program) return undefined;
  const gh = async (args: string[], input: string = ""): Promise<{ code: number; out: string; error: string }> => {
    const child = Bun.spawn([program, "pr", ...args], {
      cwd,
      env: { ...env, GH_PROMPT_DISABLED: "1", GH_FORCE_TTY: undefined, CLICOLOR_FORCE: undefined },
      stdio: [new Blob([input]), "pipe", "pipe"],
    });
    const [code, out, error] = await Promise.all([
      child.exited,
      new Response(child.stdout).text(),
      new Response(child.stderr).text(),
    ]);
    return { code, out: out.trim(), error: error.trim() };
  };
  const write = async (...args: string[]): Promise<string> => {
    const { code, out, error } = await gh([...args, "--body-file", "-"], marked(request.body));
    if (code === 0) return out;
    throw failed(`${request.branch} is pushed, but \`gh pr ${args[0]}\` failed`, {
      details: keepFirst(error.split("\n")),
      hint: "Put that right and submit again.",
    });
  };
  const head = await headOf(git, request);
  const found = await gh(["view", head, "--json", "url,state,body"]);
  if (found.code === NEEDS_LOGIN || (found.code !== 0 && NOT_GITHUB.test(found.error))) return undefined;
  const existing = found.code === 0 && found.out.startsWith("{") ? JSON.parse(found.out) : undefined;
  if (existing?.state === "OPEN") {
    const { url, body = "" } = existing as { url: string; body?: string };
    if (isUntouched(body) && body.trim() !== marked(request.body).trim()) await write("edit", url);
    return { url, action: "updated" };
  }
  const flags = ["--head", head, "--base", request.target, "--title", request.title];
  const created = await write("create", ...flags, ...(request.draft ? ["--draft"] : []));
  return { url: created.split("\n").at(-1) ?? "", action: "opened" };
}
