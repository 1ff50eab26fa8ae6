import { defineCommand } from "../command.ts";

export const system = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
