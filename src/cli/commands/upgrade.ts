import { defineCommand } from "../command.ts";

export const upgrade = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
