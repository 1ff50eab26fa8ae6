import { failed } from "../common/errors.ts";

/** Turns Ctrl-C and its kin into an abort, so that the command can undo its work. A second Ctrl-C ends it at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.once(name, () => controller.abort(failed("cancelled", { hint: "Nothing was changed." })));
  }
  return controller.signal;
}
