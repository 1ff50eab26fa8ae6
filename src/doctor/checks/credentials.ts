import { harnessOf } from "../../agents/registry.ts";
import { errorCode, errorData } from "../../common/errors.ts";
import { resolveProfile } from "../../config/settings.ts";
import { Keyring } from "../../secrets/keyring.ts";
import { type Check, ok, warning } from "../check.ts";

export const credentials: Check = {
  name: "credentials",
  async run({ project, settings }) {
    if (!settings) return undefined;
    const agent = settings.agent.agent_id;
    const profile = resolveProfile(settings, { agent });
    const vendor = harnessOf(profile).vendor(profile);
    if (!vendor) return ok(`${agent} needs none`);
    const keyring = new Keyring(project);
    keyring.remember(project.env);
    try {
      const { source, endpoint } = await keyring.route(vendor, profile);
      return ok(`${agent}: ${source}, for ${endpoint.host}`);
    } catch (error) {
      if (errorCode(error) !== "no-credential") throw error;
      const { message, hint = "" } = errorData(error);
      return warning(message, hint);
    }
  },
};
