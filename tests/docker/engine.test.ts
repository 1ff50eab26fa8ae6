import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import { sha256 } from "../../src/common/text.ts";
import { createContainer } from "../../src/docker/containers.ts";
import { findEndpoints } from "../../src/docker/discovery.ts";
import { connectEngine } from "../../src/docker/engine.ts";
import { openNetwork } from "../../src/docker/network.ts";
import { frameReader } from "../../src/docker/process-streams.ts";
import { registryOf } from "../../src/docker/registry-auth.ts";
import { scratchDir, writeFiles } from "../support/scratch.ts";
import { standInEngine } from "./stand-in-engine.ts";

describe("finding the engine", () => {
  const HOME = scratchDir();
  const hosts = (env) => findEndpoints({ HOME, ...env }).map(({ host }) => host);
  const context = (name, Host) => ({
    [`.docker/contexts/meta/${sha256(name)}/meta.json`]: JSON.stringify({ Endpoints: { docker: { Host } } }),
  });
  writeFiles(HOME, {
    ".docker/config.json": '\ufeff{"currentContext": "desktop"}\r\n',
    ...context("desktop", "unix:///desktop.sock"),
    ...context("other", "unix:///other.sock"),
    ...context("far", "ssh://me@build.example"),
    ".orbstack/run/docker.sock": "",
    ".colima/default/docker.sock": "",
    "run/docker.sock": "",
  });

  test("goes by DOCKER_HOST, then DOCKER_CONTEXT, then the current context", () => {
    expect(hosts({ DOCKER_HOST: "tcp://localhost:1", DOCKER_CONTEXT: "other" })).toEqual(["tcp://localhost:1"]);
    expect(hosts({ DOCKER_CONTEXT: "other" })).toEqual(["unix:///other.sock"]);
    expect(hosts({})).toEqual(["unix:///desktop.sock"]);
  });

  test("otherwise lists the usual sockets that exist", () => {
    const found = hosts({ DOCKER_CONTEXT: "default", XDG_RUNTIME_DIR: join(HOME, "run") });
    expect(found.slice(-3)).toEqual(
      [".orbstack/run", ".colima/default", "run"].map((dir) => `unix://${HOME}/${dir}/docker.sock`),
    );
  });

  test("refuses what it cannot use", () => {
    expect(() => hosts({ DOCKER_CONTEXT: "far" })).toThrow("on another machine");
    expect(() => hosts({ DOCKER_HOST: "tcp://build.example:2376" })).toThrow("on another machine");
    expect(() => hosts({ DOCKER_CONTEXT: "gone" })).toThrow('"gone" does not exist');
    expect(() => hosts({ DOCKER_HOST: "/run/docker.sock" })).toThrow("not the address");
  });
});

describe("an engine", () => {
  test.each([
    [{ ApiVersion: "1.41" }, "1.41"],
    [{ ApiVersion: "1.60", MinAPIVersion: "1.44" }, "1.51"],
    [{ ApiVersion: "1.100", MinAPIVersion: "1.55" }, "1.55"],
  ])("with %j is spoken to at %s", async (version, expected) => {
    const { env } = standInEngine({ version, handle: (request) => Response.json(new URL(request.url).pathname) });
    expect(await (await connectEngine(env)).request("GET", "/echo")).toBe(`/v${expected}/echo`);
  });

  test("that is too old is refused", async () => {
    await expect(connectEngine(standInEngine({ version: { ApiVersion: "1.40" } }).env)).rejects.toThrow("too old");
  });

  test("that goes away is reported by the next request", async () => {
    const { env, server } = standInEngine();
    const engine = await connectEngine(env);
    await server.stop(true);
    for (const attempt of [() => engine.request("GET", "/echo"), () => connectEngine(env)]) {
      await expect(attempt()).rejects.toMatchObject({ data: { code: "no-engine" } });
    }
  });

  test("of Docker Desktop is told how to share a folder", async () => {
    const message = "Mounts denied: \nThe path /opt/app is not shared from the host and is not known to Docker.";
    const info = { OperatingSystem: "Docker Desktop", Architecture: "aarch64" };
    const engine = await connectEngine(
      standInEngine({ info, handle: () => Response.json({ message }, { status: 500 }) }).env,
    );
    expect(engine).toMatchObject({ arch: "arm64", desktop: true, rootless: false });
    await expect(createContainer(engine, "a", { Image: "b", HostConfig: {} })).rejects.toMatchObject({
      data: { hint: expect.stringContaining("File sharing") },
    });
  });
});

describe("lazy's network", () => {
  /** As before Engine 25, it lets two networks have one name. */
  async function engineWith(networks) {
    const handle = async (request) => {
      if (request.method === "GET") return Response.json(networks);
      if (request.method === "POST") {
        networks.push({ ...(await request.json()), Id: crypto.randomUUID(), Created: new Date(networks.length) });
      } else {
        const at = networks.findIndex(({ Id }) => request.url.endsWith(Id));
        if (at >= 0) networks.splice(at, 1);
      }
      return Response.json({});
    };
    return connectEngine(standInEngine({ handle }).env);
  }

  test("is made once, with traffic between containers off", async () => {
    const networks = [{ Name: "bridge", Options: { "com.docker.network.driver.mtu": "1400" } }];
    const engine = await engineWith(networks);
    expect(await Promise.all([1, 2, 3].map(() => openNetwork(engine)))).toEqual(Array(3).fill("lazy-tasks"));
    expect(networks.slice(1).map(({ Options }) => Options)).toEqual([
      { "com.docker.network.bridge.enable_icc": "false", "com.docker.network.driver.mtu": "1400" },
    ]);
  });

  test("is not made where bridging is off, nor used if someone made it open", async () => {
    expect(await openNetwork(await engineWith([]))).toBeUndefined();
    const open = await engineWith([{ Name: "bridge" }, { Name: "lazy-tasks", Options: {} }]);
    await expect(openNetwork(open)).rejects.toThrow("lets containers reach each other");
  });
});

test("frames are read alike wherever the bytes are cut", () => {
  const frames = fc.array(fc.tuple(fc.constantFrom(1, 2), fc.uint8Array({ maxLength: 40 })));
  const property = fc.property(frames, fc.integer({ min: 1, max: 30 }), (sent, size) => {
    const wire = Buffer.from(sent.flatMap(([channel, bytes]) => [channel, 0, 0, 0, 0, 0, 0, bytes.length, ...bytes]));
    const received = [];
    const read = frameReader((channel, payload) => received.push(...[...payload].map((byte) => [channel, byte])));
    for (let at = 0; at < wire.length; at += size) read(wire.subarray(at, at + size));
    expect(received).toEqual(sent.flatMap(([channel, bytes]) => [...bytes].map((byte) => [channel, byte])));
  });
  fc.assert(property, { seed: 1 });
});

test("an image's registry is named as `docker login` names it", () => {
  const hub = "https://index.hub.example/v1/";
  const names = ["node:22", "team/app", "hub.example/team/app", "localhost/app", "images.example:5000/app"];
  expect(names.map((name) => registryOf(name, hub))).toEqual([hub, hub, hub, "localhost", "images.example:5000"]);
});
