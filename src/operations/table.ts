import { board } from "./board.ts";
import { create, run, start } from "./create.ts";
import { dashboard } from "./dashboard.ts";
import { diff } from "./diff.ts";
import { comment, resume, stop, unblock } from "./feedback.ts";
import { accept, close, redo, reject, reopen, sync } from "./finish.ts";
import { FLEET } from "./fleet.ts";
import { FORWARDING } from "./forward.ts";
import { list } from "./list.ts";
import type { Operation } from "./operation.ts";
import { commit, progress, raise, status } from "./own-task.ts";
import { PAIRING } from "./pair.ts";
import { SEARCHING } from "./search.ts";
import { shell } from "./shell.ts";
import { show } from "./show.ts";
import { UPKEEP } from "./upkeep.ts";
import { wait, watch } from "./wait.ts";

/** Everything that can be asked of lazy. One that an agent or the builder may call is also the tool `lazy_<name>`. */
export const OPERATIONS = {
  accept,
  board,
  close,
  comment,
  commit,
  create,
  dashboard,
  diff,
  list,
  progress,
  raise,
  redo,
  reject,
  reopen,
  resume,
  run,
  shell,
  show,
  start,
  status,
  stop,
  sync,
  unblock,
  wait,
  watch,
  ...UPKEEP,
  ...SEARCHING,
  ...FORWARDING,
  ...FLEET,
  ...PAIRING,
};

export type OperationName = keyof typeof OPERATIONS;
export type InputOf<Name extends OperationName> = (typeof OPERATIONS)[Name]["input"]["_zod"]["input"];
export type OutputOf<Name extends OperationName> = Awaited<ReturnType<(typeof OPERATIONS)[Name]["run"]>>;

export function findOperation(name: string): Operation | undefined {
  return Object.hasOwn(OPERATIONS, name) ? (OPERATIONS[name as OperationName] as Operation) : undefined;
}
