import { defineCommand } from "../command.ts";

export const completion = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
