/** The fields of a tool's input that say what a call is about, most telling first. */
const TELLING = [
  "command",
  "cmd",
  "pattern",
  "query",
  "url",
  "file_path",
  "path",
  "question",
  "message",
  "description",
];

/** Every path in a worktree starts with this, which says nothing. */
const WORKTREE = /(?<![^\s'"=])\/[^\s'"]{0,300}?\/worktrees\/[^/\s]+-[0-9a-f]{8}\/[^/\s]+\//g;

function fieldsOf(input: string): Record<string, unknown> | undefined {
  try {
    return input.startsWith("{") ? JSON.parse(input) : undefined;
  } catch {
    // A long input was cut when it was stored.
    return undefined;
  }
}

const plain = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** What a tool was called on, such as its command or its file, in place of the JSON that it was given. */
export function toolSubject(input: string): string {
  const fields = fieldsOf(input);
  const key = fields && TELLING.find((name) => typeof fields[name] === "string");
  const pairs = fields && Object.entries(fields).map(([name, value]) => `${name}: ${plain(value)}`);
  const subject = key ? plain(fields[key]) : (pairs?.join(", ") ?? input);
  return subject.trim().replace(WORKTREE, "").replaceAll("\n", " ↵ ");
}
