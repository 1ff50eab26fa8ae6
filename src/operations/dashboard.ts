import * as z from "zod";
import { defineOperation } from "./operation.ts";

export const dashboard = defineOperation({
  description: "Start the dashboard's server if need be, and get a link that signs in once.",
  roles: ["person"],
  input: z.strictObject({}),
  run: async (core): Promise<{ url: string }> => ({ url: await core.dashboardLink() }),
});
