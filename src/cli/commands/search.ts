import { defineCommand } from "../command.ts";

export const search = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
