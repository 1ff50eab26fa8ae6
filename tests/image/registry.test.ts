import { afterAll, beforeAll, expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describeContainers, docker } from "../support/engine.ts";
import { inImage, tinyBase } from "../support/images.ts";
import { scratchDir, writeFiles } from "../support/scratch.ts";
import { imageProject, SLOW } from "./fixture.ts";

const PASSWORD = "s3cret:with>>>colon???";

/** Debian's docker-registry on a free loopback port, with one account. */
async function startRegistry(dir) {
  const config = {
    version: "0.1",
    storage: { inmemory: {} },
    http: { addr: "127.0.0.1:0" },
    auth: { htpasswd: { realm: "test", path: join(dir, "htpasswd") } },
  };
  const hash = await Bun.password.hash(PASSWORD, { algorithm: "bcrypt", cost: 4 });
  writeFiles(dir, { "registry.yml": JSON.stringify(config), htpasswd: `ada:${hash}\n` });
  const child = Bun.spawn(["docker-registry", "serve", join(dir, "registry.yml")], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  for await (const chunk of child.stderr.values({ preventCancel: true })) {
    log += Buffer.from(chunk);
    const host = /listening on (127\.0\.0\.1:\d+)/.exec(log)?.[1];
    if (host) return { host, child };
  }
  throw new Error(`The registry did not start: ${log}`);
}

describeContainers("a private base image", () => {
  const dir = scratchDir();
  const app = imageProject({});
  const { env } = app.project;
  let registry;
  let name;
  let auths;

  const publish = async (release) => {
    const container = docker("create", await tinyBase(), "true");
    docker("commit", "--change", `ENV RELEASE=${release}`, container, name);
    docker("rm", container);
    docker("--config", dir, "push", name);
    docker("rmi", name);
  };

  beforeAll(async () => {
    registry = await startRegistry(dir);
    name = `${registry.host}/team/base:1`;
    auths = { [registry.host]: { auth: btoa(`ada:${PASSWORD}`) } };
    writeFiles(dir, { "config.json": JSON.stringify({ auths }) });
    await publish("first");
    app.write({ "Dockerfile.lazy": `FROM ${name}\n` });
  }, SLOW);
  afterAll(() => {
    registry.child.kill();
    docker("rmi", "--force", name);
  }, SLOW);

  test(
    "is refused without credentials, with the command to log in",
    async () => {
      await expect(app.ensure()).rejects.toMatchObject({
        data: { code: "pull", hint: expect.stringContaining(`docker login ${registry.host}`) },
      });
    },
    SLOW,
  );

  test(
    "is pulled with the credentials of config.json",
    async () => {
      writeFiles(env.HOME, { ".docker/config.json": JSON.stringify({ auths }) });
      const { id, log } = await app.ensure();
      expect(log).toContain(`Pulling ${name}`);
      expect(inImage(id, "echo $RELEASE")).toBe("first");
    },
    SLOW,
  );

  test(
    "is pulled again for a build from scratch, through a credential helper",
    async () => {
      const old = docker("images", "-q", name);
      docker("tag", old, `${name}-old`);
      await publish("second");
      docker("tag", old, name);
      const answer = JSON.stringify({ Username: "ada", Secret: PASSWORD });
      writeFiles(env.HOME, {
        ".docker/config.json": JSON.stringify({ credsStore: "absent", credHelpers: { [registry.host]: "test" } }),
        "bin/docker-credential-test": `#!/bin/sh\n[ "$1 $(cat)" = "get ${registry.host}" ] && echo '${answer}'\n`,
      });
      chmodSync(join(env.HOME, "bin/docker-credential-test"), 0o755);
      env.PATH = `${join(env.HOME, "bin")}:${env.PATH}`;
      expect(inImage((await app.ensure({ rebuild: "scratch" })).id, "echo $RELEASE")).toBe("second");
      docker("rmi", `${name}-old`);
    },
    SLOW,
  );

  test(
    "serves from the local copy while the registry is down, as does the engine's own syntax",
    async () => {
      registry.child.kill();
      await registry.child.exited;
      app.write({ "Dockerfile.lazy": `# syntax=${registry.host}/docker/dockerfile:1\nFROM ${name}\n` });
      const { id, log } = await app.ensure({ rebuild: "scratch" });
      expect(log).toContain("The copy on this machine is used.");
      expect(log).toContain("The engine's own Dockerfile syntax is used.");
      expect(inImage(id, "echo $RELEASE")).toBe("second");
    },
    SLOW,
  );
});
