import { defineCommand } from "../command.ts";

export const forward = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
