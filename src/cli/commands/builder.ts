import { defineCommand } from "../command.ts";

export const builder = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
