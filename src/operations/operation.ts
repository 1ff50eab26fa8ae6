import * as z from "zod";
import { refused, usage } from "../common/errors.ts";
import type { ObjectId } from "../git/git.ts";
import type { NewCommit } from "../git/refs.ts";
import type { Task } from "../store/tasks.ts";
import type { Core, Reader } from "../tasks/core.ts";
import type { SessionClient } from "../tasks/session.ts";

export type Role = "person" | "builder" | "agent";

export const EVERYONE: Role[] = ["person", "builder", "agent"];

/** The longest prompt or message, in characters. */
export const MAX_TEXT: number = 8_000_000;

export const taskName = z.string().min(1, "is empty").max(200).describe("A task's code, or a prefix of its id");

export const longText = z
  .string()
  .max(MAX_TEXT, "is longer than 8 million characters; put it in a file in the repository")
  .regex(/\S/, "is empty");

/** Who is asking, and the ways back to them. */
export interface Caller {
  role: Role;
  /** The id of the task whose sandbox is asking. */
  task?: string;
  /** Aborts when the caller goes. */
  signal: AbortSignal;
  /** What lazy is doing meanwhile. */
  progress(line: string): void;
  /** One item of a streaming operation's answer. Resolves when the caller can take more. */
  emit?(item: unknown): Promise<void>;
  /** Only a person's own command has these. */
  sign?(commit: NewCommit): Promise<ObjectId>;
  session?: SessionClient;
}

interface Definition<Context, Input extends z.ZodType, Output> {
  /** For agents, who see it as the tool's description. */
  description: string;
  roles: Role[];
  input: Input;
  run(context: Context, input: z.output<Input>, caller: Caller): Promise<Output> | Output;
}

/** Something that can be asked of lazy. The CLI, the MCP tools and the dashboard all go through these. */
export interface Operation<Context = Core, Input extends z.ZodType = z.ZodType, Output = unknown>
  extends Definition<Context, Input, Output> {
  /** It changes nothing, so asking twice is harmless. */
  readOnly: boolean;
}

/** An operation that needs the daemon. */
export function defineOperation<Input extends z.ZodType, Output>(
  definition: Definition<Core, Input, Output> & { readOnly?: boolean },
): Operation<Core, Input, Output> {
  return { readOnly: false, ...definition };
}

/** An operation that only reads, which a command answers by itself from the store. */
export function defineQuery<Input extends z.ZodType, Output>(
  definition: Definition<Reader, Input, Output>,
): Operation<Reader, Input, Output> {
  return { readOnly: true, ...definition };
}

/** The one way in: checks the caller's role and the input, then runs the operation. */
export async function perform<Context, Input extends z.ZodType, Output>(
  operation: Operation<Context, Input, Output>,
  context: Context,
  input: unknown,
  caller: Caller,
): Promise<Output> {
  if (!operation.roles.includes(caller.role))
    throw refused(`the ${caller.role} may not do this`, { code: "forbidden" });
  // Compiling a validator pays off only over many uses, and a command has one.
  const parsed = operation.input.safeParse(input, { jitless: true });
  if (parsed.success) return operation.run(context, parsed.data, caller);
  const [issue] = parsed.error.issues;
  throw usage(`${issue?.path.join(".") || "input"}: ${issue?.message.replace("Invalid input: ", "")}`);
}

/** A task that the caller may change. For an agent, those are its own subtasks and no others. */
export function writableTask({ store }: Reader, name: string, caller: Caller): Task {
  const task = store.tasks.resolve(name);
  if (caller.role === "agent" && task.parent !== caller.task) {
    throw refused(`${task.code} is not one of your subtasks`, { code: "forbidden" });
  }
  return task;
}

/** Names a caller that is no person, for the history. */
export function senderOf({ store }: Reader, { role, task }: Caller): string | undefined {
  return role === "person" ? undefined : role === "agent" && task ? `task ${store.tasks.get(task).code}` : "builder";
}
