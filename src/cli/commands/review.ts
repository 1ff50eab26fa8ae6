import { defineCommand } from "../command.ts";

export const review = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
