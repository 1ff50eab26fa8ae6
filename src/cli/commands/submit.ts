import { defineCommand } from "../command.ts";

export const submit = defineCommand({ description: "TODO.", examples: [], args: {}, hidden: true });
