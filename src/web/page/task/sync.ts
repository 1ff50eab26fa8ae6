import { count } from "../../../common/text.ts";
import { call } from "../connection.ts";
import { toast } from "../parts/notices.tsx";
import type { Review } from "./review.ts";

export async function syncTask({ task, refresh, catchUp }: Review): Promise<void> {
  const { result, conflicts } = await call("sync", { task: task.id });
  const said = {
    current: `${task.code} already has all of ${task.target}.`,
    merged: `Merged ${task.target} into ${task.code}.`,
    resolving: `Its agent is resolving conflicts in ${count(conflicts.length, "file")}.`,
  };
  toast(said[result]);
  refresh();
  catchUp();
}
