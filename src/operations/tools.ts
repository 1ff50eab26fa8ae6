import * as z from "zod";
import { errorText, refused } from "../common/errors.ts";
import { keepStart } from "../common/text.ts";
import type { ToolInfo, ToolReply } from "../link/protocol.ts";
import type { Core } from "../tasks/core.ts";
import { type Caller, type Operation, perform, type Role } from "./operation.ts";
import { findOperation, OPERATIONS } from "./table.ts";

const PREFIX = "lazy_";

/** More would fill an agent's context. */
const MAX_REPLY = 100_000;

const toolsets = new Map<Role, ToolInfo[]>();

export function toolNames(role: Role): string[] {
  return Object.entries(OPERATIONS).flatMap(([name, { roles }]) => (roles.includes(role) ? [PREFIX + name] : []));
}

export function toolsFor(role: Role): ToolInfo[] {
  const describe = (name: string): ToolInfo => {
    const { description, input, readOnly } = toolOperation(name) as Operation;
    const { $schema, ...inputSchema } = z.toJSONSchema(input, { io: "input" });
    const offered = Object.entries(inputSchema.properties ?? {}).filter(([, field]) => !Object(field).forPerson);
    inputSchema.properties = Object.fromEntries(offered);
    return {
      name,
      description,
      inputSchema: { ...inputSchema, type: "object" },
      annotations: { readOnlyHint: readOnly },
    };
  };
  const tools = toolsets.get(role) ?? toolNames(role).map(describe);
  toolsets.set(role, tools);
  return tools;
}

export function toolOperation(name: string): Operation | undefined {
  return name.startsWith(PREFIX) ? findOperation(name.slice(PREFIX.length)) : undefined;
}

/** Runs an operation for a model, to which a failure is an answer like any other. */
export async function callTool(core: Core, name: string, input: unknown, caller: Caller): Promise<ToolReply> {
  try {
    const operation = toolOperation(name);
    if (!operation) throw refused(`there is no tool ${name}`);
    const result = await perform(operation, core, input, caller);
    return { text: keepStart(typeof result === "string" ? result : JSON.stringify(result), MAX_REPLY), isError: false };
  } catch (error) {
    return { text: errorText(error), isError: true };
  }
}
