import { refused } from "../common/errors.ts";
import { type Engine, tolerate } from "./engine.ts";

const NETWORK = "lazy-tasks";
const INTER_CONTAINER = "com.docker.network.bridge.enable_icc";
const MTU = "com.docker.network.driver.mtu";

interface Network {
  Id: string;
  Name: string;
  Created: string;
  Options: Record<string, string> | null;
}

/** The default bridge, and lazy's networks with the oldest first. */
async function listNetworks(engine: Engine): Promise<{ bridge?: Network; own: Network[] }> {
  const query = { filters: { name: [NETWORK, "bridge"] } };
  const networks = await engine.request<Network[]>("GET", "/networks", { query });
  const own = networks.filter(({ Name }) => Name === NETWORK);
  own.sort((a, b) => Date.parse(a.Created) - Date.parse(b.Created) || a.Id.localeCompare(b.Id));
  return { bridge: networks.find(({ Name }) => Name === "bridge"), own };
}

async function createNetwork(engine: Engine, bridge: Network): Promise<Network[]> {
  // A new network does not inherit the MTU that the engine's owner set for a VPN or a cloud.
  const Options = { [INTER_CONTAINER]: "false", [MTU]: bridge.Options?.[MTU] };
  const body = { Name: NETWORK, Driver: "bridge", CheckDuplicate: true, Options };
  await tolerate(engine.request("POST", "/networks/create", { body }), "conflict");
  return (await listNetworks(engine)).own;
}

/**
 * The name of lazy's own bridge network, on which containers cannot reach each other.
 * Undefined where the engine's owner has turned bridging off: there the engine's default applies.
 */
export async function openNetwork(engine: Engine): Promise<string | undefined> {
  const { bridge, own } = await listNetworks(engine);
  if (!bridge) return undefined;
  const [network, ...twins] = own.length > 0 ? own : await createNetwork(engine, bridge);
  // Before Engine 25, racing requests can each make a network of the same name, which is then ambiguous.
  for (const twin of twins) await tolerate(engine.request("DELETE", `/networks/${twin.Id}`), "not-found", "docker");
  if (network?.Options?.[INTER_CONTAINER] !== "false") {
    throw refused(`the Docker network ${NETWORK} lets containers reach each other`, {
      hint: `Run \`docker network rm ${NETWORK}\`, and lazy will make it anew.`,
    });
  }
  return NETWORK;
}
