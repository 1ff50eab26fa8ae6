import { expect, test } from "bun:test";
import { errorCode, errorText } from "../../src/common/errors.ts";
import { isPublicAddress } from "../../src/proxy/addresses.ts";
import { dialAllowed } from "../../src/proxy/allowlist.ts";

const PUBLIC = "93.184.216.34";

/** Nothing is dialled: a "connection" is the address that would have been. */
function setUp(allowHosts, userHosts = [], answers = [PUBLIC]) {
  const lookups = [];
  const network = {
    resolve: async (host) => lookups.push(host) && answers,
    connect: async (address, port) => `${address} ${port}`,
  };
  const dial = (host, port = 443) => dialAllowed({ allowHosts, userHosts }, host, port, network);
  return { lookups, dial, outcome: (host, port) => dial(host, port).catch(errorCode) };
}

test("lets listed hosts through, by the address that was checked", async () => {
  const { outcome, lookups } = setUp(["Docs.test", "*.cdn.test", "db.test:5432", "bücher.test"]);
  for (const host of ["docs.test", "DOCS.test.", "a.b.cdn.test", "xn--bcher-kva.test"]) {
    expect(await outcome(host)).toBe(`${PUBLIC} 443`);
  }
  expect(await outcome("db.test", 5432)).toBe(`${PUBLIC} 5432`);
  expect(lookups).toHaveLength(5);
});

test("refuses all else without looking it up, and says how to allow it", async () => {
  const { dial, outcome, lookups } = setUp(["docs.test", "*.cdn.test", "db.test:5432", "*", "https://x.test"]);
  const near = [
    "a.docs.test",
    "xdocs.test",
    "docs.test.evil.test",
    "cdn.test",
    "xcdn.test",
    ".cdn.test",
    "db.test",
    "x.test",
  ];
  for (const host of [...near, "evil.test/.cdn.test", "a@docs.test", "docs.test\n", PUBLIC, ""]) {
    expect(await outcome(host)).toBe("host-refused");
  }
  for (const port of [0, 65_536, 1.5, Number.NaN]) expect(await outcome("docs.test", port)).toBe("host-refused");
  expect(lookups).toEqual([]);
  expect(await dial("db.test", 22).catch(errorText)).toContain('add "db.test:22" to allow_hosts');
});

test("only the user's own settings open a non-public address", async () => {
  const listed = ["wiki.test", "127.0.0.1", "[::1]:80"];
  const project = setUp(listed, [], [PUBLIC, "10.0.0.5"]);
  for (const host of ["wiki.test", "127.0.0.1", "0x7f.1", "::1"]) {
    expect(await project.dial(host, 80).catch(errorText)).toContain("your own config.toml");
  }
  const own = setUp(listed, [...listed, "dropped.test"], ["10.0.0.5"]);
  expect(await own.outcome("wiki.test")).toBe("10.0.0.5 443");
  expect(await own.outcome("0:0::1", 80)).toBe("::1 80");
  expect(await own.outcome("dropped.test")).toBe("host-refused");
});

test("a host that is down is not called refused", async () => {
  expect(await setUp(["docs.test"], [], []).outcome("docs.test")).toBe("host-unreachable");
});

test("knows public addresses from the rest", () => {
  const inner = ["0.0.0.0", "127.9.9.9", "100.64.0.1", "169.254.1.1", "172.31.0.1", "192.168.1.1", "255.255.255.255"];
  const inner6 = [
    "::",
    "::1",
    "::ffff:10.0.0.1",
    "fe80::1%eth0",
    "fd00::1",
    "2002:a00:1::",
    "64:ff9b::10.0.0.1",
    "name",
  ];
  expect([...inner, ...inner6].filter(isPublicAddress)).toEqual([]);
  expect([PUBLIC, "172.32.0.1", "2606:2800::1", `64:ff9b::${PUBLIC}`].map(isPublicAddress)).not.toContain(false);
});
