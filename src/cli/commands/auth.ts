import { defineCommand } from "../command.ts";

export const auth = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
