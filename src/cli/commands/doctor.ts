import { defineCommand } from "../command.ts";

export const doctor = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
