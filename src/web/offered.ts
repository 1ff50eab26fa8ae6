import type { Operation } from "../operations/operation.ts";
import { findOperation, type OPERATIONS } from "../operations/table.ts";
import { board, overview } from "./board.ts";
import { loadDraft, saveDraft } from "./drafts.ts";
import { fileContent, filePatch } from "./files.ts";
import { turnEvents } from "./history.ts";

/** The CLI's operations that a page may call. Those that open a shell, a session or a port are not among them. */
const SHARED = [
  "accept",
  "attempts",
  "close",
  "comment",
  "compare",
  "conversation",
  "create",
  "diff",
  "reject",
  "reopen",
  "resume",
  "run",
  "search",
  "show",
  "start",
  "stats",
  "stop",
  "sync",
  "unblock",
  "watch",
] as const;

/** What only a page needs. */
const OWN = { board, fileContent, filePatch, loadDraft, overview, saveDraft, turnEvents };

type Offered = Pick<typeof OPERATIONS, (typeof SHARED)[number]> & typeof OWN;

export type CallName = keyof Offered;
export type CallInput<Name extends CallName> = Offered[Name]["input"]["_zod"]["input"];
export type CallOutput<Name extends CallName> = Awaited<ReturnType<Offered[Name]["run"]>>;

export function findOffered(name: string): Operation | undefined {
  if (Object.hasOwn(OWN, name)) return OWN[name as keyof typeof OWN] as Operation;
  return SHARED.some((shared) => shared === name) ? findOperation(name) : undefined;
}
