import type { Harness } from "./harness.ts";

/** Any program as an agent: the message is its stdin, and its stdout is the reply. */
export const command: Harness = {
  name: "command",
  vendor: () => null,
  install: () => null,
  homeFolders: [],
  userFiles: async () => [],
  turn: ({ profile }, message) => ({ argv: profile.command ?? [], env: {}, files: [], stdin: message }),
  parse: () => [],
};
