import { withDeadline } from "../../common/async.ts";
import { failed } from "../../common/errors.ts";
import { count } from "../../common/text.ts";
import { BUILD } from "../../common/version.ts";
import { type Check, ok, warning } from "../check.ts";

const ANSWER_LIMIT_MS = 5000;

const stuck = (): Error =>
  failed("the daemon takes connections and does not answer", {
    hint: "`lazy daemon logs` names its process. Kill that: it is started again, and no work is lost.",
  });

export const daemon: Check = {
  name: "daemon",
  async run(patient) {
    if (patient.noRepository) return undefined;
    const status = await withDeadline(patient.daemon(), ANSWER_LIMIT_MS, stuck);
    if (status?.build === BUILD) return ok(`running as process ${status.pid}`);
    if (status) return warning(`it runs another build of lazy (${status.version})`, "Run `lazy daemon restart`.");
    const waiting = patient.store?.tasks.inStatus("queued", "working").length ?? 0;
    if (waiting === 0) return ok("not running; it starts when it is needed");
    return warning(`not running, with ${count(waiting, "active task")}`, "Run `lazy daemon start`.");
  },
};
