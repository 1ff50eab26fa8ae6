import { defineCommand } from "../command.ts";

export const compare = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
