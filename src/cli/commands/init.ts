import { defineCommand } from "../command.ts";

export const init = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
