import { existsSync } from "node:fs";
import { count } from "../../common/text.ts";
import { assertIntact } from "../../store/backup.ts";
import { storePath } from "../../store/store.ts";
import { type Check, ok } from "../check.ts";

export const store: Check = {
  name: "store",
  async run(patient) {
    if (patient.noRepository) return undefined;
    if (!existsSync(storePath(patient.project))) return ok("not made yet");
    assertIntact(patient.project);
    return ok(`intact, with ${count(patient.store?.tasks.codes().length ?? 0, "task")}`);
  },
};
