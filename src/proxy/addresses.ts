import { BlockList, isIP } from "node:net";

function blocks(family: "ipv4" | "ipv6", subnets: string[]): BlockList {
  const list = new BlockList();
  for (const subnet of subnets) {
    const [address = "", bits] = subnet.split("/");
    list.addSubnet(address, Number(bits), family);
  }
  return list;
}

/** IANA's special-purpose ranges, multicast, and the one public address at which Azure serves its own machines. */
const SPECIAL_V4 = blocks("ipv4", [
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "168.63.129.16/32",
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.88.99.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
]);
const GLOBAL_V6 = blocks("ipv6", ["2000::/3"]);
/** Teredo and 6to4 among them, which wrap any IPv4 address. */
const SPECIAL_V6 = blocks("ipv6", ["2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"]);

/** The IPv4 address that a NAT64 gateway would reach for this IPv6 one. */
function behindNat64(address: string): string | undefined {
  const match = /^\[64:ff9b::(\w+):(\w+)\]$/.exec(URL.parse(`http://[${address}]`)?.hostname ?? "");
  return match
    ?.slice(1)
    .map((group) => Number.parseInt(group, 16))
    .flatMap((group) => [group >> 8, group & 255])
    .join(".");
}

/** Whether the address lies on the internet, rather than on this machine or its networks. */
export function isPublicAddress(address: string): boolean {
  if (isIP(address) !== 6) return isIP(address) === 4 && !SPECIAL_V4.check(address, "ipv4");
  const inner = behindNat64(address);
  if (inner) return isPublicAddress(inner);
  return GLOBAL_V6.check(address, "ipv6") && !SPECIAL_V6.check(address, "ipv6");
}
