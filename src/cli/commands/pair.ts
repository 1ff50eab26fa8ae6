import { defineCommand } from "../command.ts";

export const pair = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
