import { numberFlag } from "../arguments.ts";
import { defineCommand, TASK_ARG } from "../command.ts";
import { waitFor } from "../follow.ts";

export const wait = defineCommand({
  description: "Wait until tasks are neither queued nor working. Exits 1 if a turn failed or the time ran out.",
  examples: ["lazy wait fix docs --timeout 600"],
  args: {
    task: { ...TASK_ARG, multiple: true },
    any: { type: "boolean", description: "Return when the first is done" },
    timeout: { type: "string", valueHint: "seconds", description: "Give up after this long" },
  },
  run: (cli, { task, any, timeout }) =>
    waitFor(cli, { tasks: task, any, timeout: numberFlag("timeout", timeout) }, false),
});
