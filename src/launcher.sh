#!/bin/sh
# The `lazy` of an installed package. It compiles the executable at its first run, since installers skip scripts.
set -eu

self=$(readlink -f "$0")
package=${self%/src/*}

compile() {
  # Bun would run the bunfig.toml of the caller's folder, which may be a task's worktree.
  cd "$package"
  case $(bun --version 2> /dev/null) in
    "" | 0.* | 1.[0-4].*) ;;
    *) exec bun build.ts ;;
  esac
  if command -v npx > /dev/null; then exec npx --yes bun@1.5.0 build.ts; fi
  echo "error: lazy compiles itself at its first run, which needs Bun 1.5 or npx"
  echo "Install either, or use a single-file release of lazy, which needs neither."
  exit 1
}

if [ ! -x "$package/dist/lazy" ]; then
  if [ ! -w "$package" ]; then
    echo "error: lazy compiles itself at its first run, and cannot write to $package" >&2
    echo "Run \`sudo lazy --version\` once." >&2
    exit 1
  fi
  (compile) < /dev/null >&2
fi
exec "$package/dist/lazy" "$@"
