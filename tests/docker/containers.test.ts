import { afterAll, beforeAll, expect, test } from "bun:test";
import { once } from "node:events";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import {
  attachContainer,
  createContainer,
  execContainer,
  inspectContainer,
  listContainers,
  removeContainer,
  startContainer,
  stopContainer,
} from "../../src/docker/containers.ts";
import { connectEngine } from "../../src/docker/engine.ts";
import { DOCKER_HOST, describeContainers } from "../support/engine.ts";

const MEGABYTE = 1 << 20;

describeContainers("a container", () => {
  const name = `lazy-test-${crypto.randomUUID()}`;
  const body = { Image: "debian:bookworm-slim", Cmd: ["cat"], OpenStdin: true, Labels: { [name]: "yes" } };
  let engine;
  let id;
  let main;

  beforeAll(async () => {
    engine = await connectEngine({ DOCKER_HOST });
    id = await createContainer(engine, name, { ...body, HostConfig: { NetworkMode: "none" } });
    main = await attachContainer(engine, id);
    await startContainer(engine, id);
  }, 60_000);
  afterAll(() => removeContainer(engine, name), 60_000);

  test("echoes 100 MB through its main process, with nothing added", async () => {
    const block = Buffer.from(crypto.getRandomValues(new Uint8Array(MEGABYTE)));
    const [sent, received] = [new Bun.CryptoHasher("sha1"), new Bun.CryptoHasher("sha1")];
    for (let i = 0; i < 100; i++) sent.update(block);
    Readable.from(Array(100).fill(block)).pipe(main.stream, { end: false });
    let size = 0;
    for await (const chunk of main.stream.iterator({ destroyOnReturn: false })) {
      received.update(chunk);
      size += chunk.length;
      if (size >= 100 * MEGABYTE) break;
    }
    expect(received.digest("hex")).toBe(sent.digest("hex"));
  }, 120_000);

  test("holds a process back while nobody reads", async () => {
    const flood = await execContainer(engine, id, ["sh", "-c", "head -c 100M /dev/zero; touch /done"], "0");
    await once(flood.stream, "readable");
    const look = await execContainer(engine, id, ["sh", "-c", "sleep 0.5; ls /"], "0");
    expect(await text(look.stream)).not.toContain("done");
    let size = 0;
    for await (const chunk of flood.stream) size += chunk.length;
    expect(size).toBe(100 * MEGABYTE);
  }, 120_000);

  test("keeps stderr apart, passes the end of stdin on, and runs as the given user", async () => {
    const { stream, stderr } = await execContainer(engine, id, ["sh", "-c", "wc -c; id -u; echo oops >&2"], "1234");
    stream.end("four");
    expect(await text(stream)).toBe("4\n1234\n");
    expect(stderr()).toBe("oops\n");
  }, 60_000);

  test("names what went wrong", async () => {
    await expect(createContainer(engine, name, { ...body, HostConfig: {} })).rejects.toMatchObject({
      data: { code: "conflict" },
    });
    await expect(execContainer(engine, `${name}-none`, ["true"], "0")).rejects.toMatchObject({
      data: { code: "not-found" },
    });
    const Mounts = [{ Type: "bind", Source: `/${name}`, Target: "/x" }];
    await expect(createContainer(engine, `${name}-2`, { ...body, HostConfig: { Mounts } })).rejects.toMatchObject({
      data: { code: "unshared-folder" },
    });
  }, 60_000);

  test("closes its streams when stopped, and can be stopped and removed twice", async () => {
    const closed = once(main.stream, "close");
    await stopContainer(engine, id);
    await closed;
    await stopContainer(engine, id);
    expect(await inspectContainer(engine, id)).toMatchObject({ running: false, exitCode: 137, oomKilled: false });
    expect(await listContainers(engine, { [name]: "yes" })).toMatchObject([{ id, name, running: false }]);
    await Promise.all([removeContainer(engine, id), removeContainer(engine, id)]);
    expect(await inspectContainer(engine, id)).toBeUndefined();
  }, 60_000);
});
