import * as z from "zod";
import { refused } from "../common/errors.ts";
import { inspectSettings } from "../config/settings.ts";
import { chunksOf, write } from "../link/wire.ts";
import { assertOpen } from "../tasks/queue.ts";
import { findSandbox } from "../tasks/sandboxes.ts";
import { defineOperation, defineQuery, taskName } from "./operation.ts";

export const forwardTarget = defineQuery({
  description: "Find the task whose ports are to be forwarded.",
  roles: ["person"],
  input: z.strictObject({ task: taskName }),
  run({ store, project }, input): { id: string; code: string; onHost: boolean } {
    const task = store.tasks.resolve(input.task);
    assertOpen(task);
    const runner = task.runner ?? inspectSettings(project).settings.runner.type;
    return { id: task.id, code: task.code, onHost: runner === "host-process" };
  },
});

const forward = defineOperation({
  description: "Carry one TCP connection to a port on the loopback of a task's sandbox.",
  roles: ["person"],
  input: z.strictObject({ task: taskName, port: z.number().int().min(1).max(65_535) }),
  async run(core, { task: name, port }, { session, signal }): Promise<null> {
    if (!session) throw refused("forwarding needs `lazy forward`");
    const task = core.store.tasks.resolve(name);
    assertOpen(task);
    const sandbox = core.sandboxes.get(task.id) ?? (await findSandbox(core, task.id));
    if (!sandbox) {
      throw refused(`nothing runs in ${task.code}`, { hint: `Start the server in \`lazy shell ${task.code}\`.` });
    }
    const { stream } = await sandbox.link.open("port", { port }, { signal });
    const upload = async (): Promise<void> => {
      for (let next = await session.receive(); next?.type === "input"; next = await session.receive()) {
        await write(stream, Buffer.from(next.data, "base64"));
      }
      stream.end();
    };
    await session.send({ type: "started" });
    void upload();
    for await (const chunk of chunksOf(stream)) await session.send({ type: "stdout", data: chunk.toBase64() });
    return null;
  },
});

export const FORWARDING = { forward };
