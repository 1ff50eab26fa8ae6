import { defineCommand } from "../command.ts";

export const stats = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
