import { defineCommand } from "../command.ts";

export const dashboard = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
