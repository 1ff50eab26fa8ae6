import { defineCommand } from "../command.ts";

export const env = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
