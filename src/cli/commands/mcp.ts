import { defineCommand } from "../command.ts";

export const mcp = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
