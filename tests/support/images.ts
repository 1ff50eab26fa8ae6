import { afterAll } from "bun:test";
import { settingsSchema } from "../../src/config/schema.ts";
import { connectEngine } from "../../src/docker/engine.ts";
import { ensureImage } from "../../src/image/ensure.ts";
import { DOCKER_HOST, docker } from "./engine.ts";

/** Builds the default image unless it is current, and returns its name. */
export async function defaultImage() {
  const env = { DOCKER_HOST, HOME: "/nonexistent" };
  const settings = settingsSchema.parse({ docker: { build_network: "host" } });
  const request = {
    engine: await connectEngine(env),
    project: { env, stateDir: "/nonexistent", gitDir: "/nonexistent" },
    settings,
    install: null,
    progress() {},
  };
  return (await ensureImage(request as never)).name;
}

const PROGRAMS = "sh bash cat chmod chown cp env find git grep id ln ls mkdir mv rm sed sleep sort touch true";

const PACK = `
mkdir -p /r/etc /r/root /r/tmp /r/home && chmod 1777 /r/tmp
for program in ${PROGRAMS}; do
  cp -L --parents /bin/$program $(ldd /bin/$program | grep -o '/[^ ]*') /r
done
for library in libpthread.so.0 libdl.so.2 libm.so.6; do cp -L --parents /lib/*-linux-gnu/$library /r; done
printf 'root:x:0:0::/root:/bin/sh\\nnode:x:1000:1000::/home/node:/bin/sh\\n' > /r/etc/passwd
printf 'root:x:0:\\nnode:x:1000:\\n' > /r/etc/group
tar -C /r -c .`;

export const TINY_BASE = "lazy-test-tiny:1";

/** A foreign base of a few megabytes: glibc, a shell and git, with uid 1000 taken as in node's images. */
export async function tinyBase() {
  if (docker("images", "-q", TINY_BASE)) return TINY_BASE;
  const runner = await defaultImage();
  await Bun.$`docker run --rm -u 0 --network none ${runner} sh -ec ${PACK} | docker import - ${TINY_BASE}`
    .env({ PATH: process.env.PATH, DOCKER_HOST })
    .quiet();
  return TINY_BASE;
}

/** Removes the images that lazy built for a project, when the current block ends. */
export function removeImagesAfterwards(projectId: string) {
  afterAll(() => {
    const ids = new Set(docker("images", "-q", "--filter", `label=lazy.image.project=${projectId}`).split("\n"));
    ids.delete("");
    if (ids.size > 0) docker("rmi", "--force", "--no-prune", ...ids);
  }, 60_000);
}

/** The output of a shell command in an image. */
export function inImage(image: string, script: string) {
  return docker("run", "--rm", "--network=none", "--entrypoint=/bin/sh", image, "-ec", script);
}
