/** What the harnesses share in starting and installing their programs. */

/** `lazy_wait` blocks for as long as subtasks work. The turn's own watchdog is the real limit. */
export const TOOL_TIMEOUT_SECONDS = 24 * 60 * 60;

/** Long enough for a tool server to start on a machine that is busy with twenty tasks. */
export const TOOL_START_SECONDS = 60;

/** Carries a request over a restart of the daemon. Longer trouble fails the turn, which lazy then retries. */
export const MODEL_RETRIES = 3;

/** An option and its value, or nothing. */
export function option(name: string, value: string | null | undefined): string[] {
  return value ? [name, value] : [];
}

/** An install script, in which `$arch` is `x64` or `arm64` and `unpack SPEC DIR` extracts an npm package. */
export function installScript(...steps: string[]): string {
  return [
    "set -eu",
    'case "$(uname -m)" in x86_64) arch=x64 ;; aarch64) arch=arm64 ;; *) echo "No build for $(uname -m)" >&2; exit 1 ;; esac',
    'cd "$(mktemp -d)"',
    'unpack() { file="$(npm pack --loglevel=error "$1")"; mkdir -p "$2"; tar -xzf "$file" --no-same-owner --strip-components=1 -C "$2"; rm "$file"; }',
    "mkdir -p /out/bin /out/lib",
    ...steps,
  ].join("\n");
}
