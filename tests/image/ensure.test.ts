import { afterAll, afterEach, beforeAll, expect, setSystemTime, test } from "bun:test";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { claudeCode } from "../../src/agents/claude-code.ts";
import { ensureImage } from "../../src/image/ensure.ts";
import { describeContainers, docker } from "../support/engine.ts";
import { defaultImage, inImage, TINY_BASE, tinyBase } from "../support/images.ts";
import { imageProject, SLOW } from "./fixture.ts";

const DAY = 86_400_000;
const STAMP = "RUN cat /proc/sys/kernel/random/uuid > /stamp";
const unique = () => `RUN : ${crypto.randomUUID()}`;

describeContainers("a project's image on a foreign base", () => {
  const base = `lazy-test-base:${crypto.randomUUID()}`;
  const dockerfile = `FROM ${base}\n${unique()}\n${STAMP}\nCOPY deps.lock /\nRUN ! grep broken /deps.lock\n`;
  const app = imageProject({ "Dockerfile.lazy": dockerfile, "deps.lock": "one" }, { build_inputs: ["*.lock"] });
  let current;

  beforeAll(async () => docker("tag", await tinyBase(), base), SLOW);
  afterAll(() => void docker("rmi", base), SLOW);
  afterEach(() => setSystemTime());

  test(
    "is built once for twenty launches, which all see its progress",
    async () => {
      const request = await app.request();
      const logs = Array.from({ length: 20 }, () => []);
      const images = await Promise.all(
        logs.map((log) => ensureImage({ ...request, progress: (line) => log.push(line) })),
      );
      current = images[0];
      expect(new Set(images.map(({ id }) => id)).size).toBe(1);
      expect(current.name).toMatch(/^lazy-custom-[0-9a-f]{12}:\d+\.\d+$/);
      for (const log of logs) expect(log.filter((line) => line.includes(STAMP))).toHaveLength(1);
      expect(logs[0].join("\n")).not.toContain("lazy-runner");
      expect(logs[0].at(-1)).toContain("sudo could not be installed");
      expect(inImage(current.id, "id -un; touch ~/mine")).toBe("user");
    },
    SLOW,
  );

  test(
    "is left alone while nothing that it is built from changes",
    async () => {
      app.write({ "unrelated.txt": "x", "Dockerfile.lazy": `\ufeff${dockerfile.replaceAll("\n", "\r\n")}` });
      expect(await app.ensure()).toEqual({ ...current, log: "" });
      expect(await app.states()).toEqual(["current", "current"]);
    },
    SLOW,
  );

  test(
    "stays in place when a rebuild fails, which names the step and shows its output",
    async () => {
      app.write({ "deps.lock": "broken line\n" });
      const { data } = await app.ensure().catch((error) => error);
      expect(data.message).toMatch(/^Dockerfile.lazy failed to build at \[\d\/\d\] RUN ! grep broken/);
      expect(data.details[0]).toBe("broken line");
      app.write({ "deps.lock": "one" });
      expect(await app.ensure()).toMatchObject({ id: current.id, log: "" });
    },
    SLOW,
  );

  test(
    "is rebuilt from the cache when a build input changes",
    async () => {
      const stamp = inImage(current.id, "cat /stamp");
      app.write({ "deps.lock": "two" });
      expect((await app.states())[0]).toBe("changed");
      current = await app.ensure();
      expect(inImage(current.id, "cat /stamp /deps.lock")).toBe(`${stamp}\ntwo`);
    },
    SLOW,
  );

  test(
    "is rebuilt after 14 days, once and without the cache",
    async () => {
      const stamp = inImage(current.id, "cat /stamp");
      setSystemTime(Date.now() + 13 * DAY);
      expect((await app.ensure()).log).toBe("");
      setSystemTime(Date.now() + 2 * DAY);
      current = await app.ensure();
      expect(inImage(current.id, "cat /stamp")).not.toBe(stamp);
      expect(await app.ensure()).toMatchObject({ id: current.id, log: "" });
    },
    SLOW,
  );

  test(
    "is rebuilt when its base is",
    async () => {
      const container = docker("create", TINY_BASE, "true");
      docker("commit", "--change", "ENV BASE=newer", container, base);
      docker("rm", container);
      current = await app.ensure();
      expect(inImage(current.id, "echo $BASE")).toBe("newer");
    },
    SLOW,
  );

  test(
    "gets another name when the Dockerfile changes",
    async () => {
      app.write({ "Dockerfile.lazy": `${dockerfile}ENV EDITED=yes\n` });
      const edited = await app.ensure();
      expect(edited.name).not.toBe(current.name);
      expect(inImage(edited.id, "echo $EDITED")).toBe("yes");
      expect(docker("images", "--filter", `label=lazy.image.project=${app.project.id}`)).not.toContain("-next-");
    },
    SLOW,
  );
});

describeContainers("building", () => {
  beforeAll(tinyBase, SLOW);
  afterEach(() => setSystemTime());

  test(
    "goes on with an aged image whose refresh fails, says so, and does not try at each launch",
    async () => {
      const app = imageProject({ "Dockerfile.lazy": "FROM lazy-test-tiny:1\nCOPY file /\n", file: "x" });
      const { id } = await app.ensure();
      app.write({ ".dockerignore": "file" });
      setSystemTime(Date.now() + 15 * DAY);
      expect((await app.ensure()).log).toContain("The old image is used");
      expect(await app.ensure()).toMatchObject({ log: "" });
      expect(inImage(id, "cat /file")).toBe("x");
    },
    SLOW,
  );

  test(
    "takes stages, mounts and .dockerignore, and never sends .git or .lazy",
    async () => {
      const long = `src/${"é".repeat(90)}/${"n".repeat(120)}`;
      const app = imageProject({
        "Dockerfile.lazy": [
          `ARG BASE=${TINY_BASE}`,
          "FROM 127.0.0.1:1/never-needed AS unused",
          "FROM ${BASE} AS first",
          "RUN --mount=type=cache,target=/cache --mount=source=run.sh,target=/run.sh /run.sh > /made",
          "FROM $BASE",
          "COPY --from=first /made /app/",
          "COPY . /app/",
        ].join("\n"),
        ".dockerignore": "**/*.log\r\nsecrets\r\n!secrets/public\r\n",
        ...Object.fromEntries(
          [".git/config", ".lazy/x", "sub/.git/HEAD", "src/a.log", "secrets/key", "secrets/public", long].map((p) => [
            p,
            "",
          ]),
        ),
        "run.sh": "#!/bin/sh\necho made\n",
      });
      chmodSync(join(app.project.root, "run.sh"), 0o755);
      symlinkSync("/etc/hostname", join(app.project.root, "link"));
      const listing = inImage((await app.ensure()).id, "cd /app; cat made; find . -type l; find . -type f | sort");
      expect(listing.replaceAll("./", "").split("\n")).toEqual([
        "made",
        "link",
        ".dockerignore",
        "Dockerfile.lazy",
        "made",
        "run.sh",
        "secrets/public",
        long,
      ]);
    },
    SLOW,
  );

  test(
    "can be cancelled, and leaves nothing behind",
    async () => {
      const app = imageProject({ "Dockerfile.lazy": `FROM ${TINY_BASE}\nRUN echo live && sleep 600\n` });
      const cancel = new AbortController();
      const progress = (line) => line === "  live" && cancel.abort(new Error("cancelled"));
      await expect(app.ensure({ progress, signal: cancel.signal, rebuild: "cached" })).rejects.toThrow("cancelled");
      expect(await app.states()).toEqual(["missing", "missing"]);
    },
    SLOW,
  );

  test.each([
    ["RUN rm /bin/git", "cannot run git"],
    ["RUN touch /etc/alpine-release", "needs glibc"],
    ["RUN rm /bin/sh", "cannot run /bin/sh"],
  ])(
    "refuses an image after `%s`",
    async (step, problem) => {
      const app = imageProject({ "Dockerfile.lazy": `FROM ${TINY_BASE}\n${step}\n` });
      await expect(app.ensure()).rejects.toMatchObject({
        data: { message: expect.stringContaining(problem), hint: expect.any(String) },
      });
      expect((await app.states())[0]).toBe("missing");
    },
    SLOW,
  );

  test(
    "reads no file outside the project",
    async () => {
      await expect(imageProject({}, { dockerfile: "../home" }).ensure()).rejects.toThrow("leads outside");
      await expect(imageProject({}).ensure()).rejects.toThrow("Dockerfile.lazy, which does not exist");
      const app = imageProject({ "Dockerfile.lazy": `FROM ${TINY_BASE}` }, { build_inputs: ["../*"] });
      await expect(app.ensure()).rejects.toThrow("leads outside");
    },
    SLOW,
  );
});

describeContainers("the agent's layer", () => {
  const install = (version) => ({
    binary: "helper",
    version,
    script: `mkdir -p /out/bin; printf '#!/bin/sh\\necho ${version}' > /out/bin/helper; chmod +x /out/bin/helper`,
  });
  beforeAll(() => Promise.all([defaultImage(), tinyBase()]), SLOW);

  test(
    "adds the agent, `user` and sudo to Debian",
    async () => {
      const copy = `COPY --from=${TINY_BASE} /bin/git /bin/\nCOPY --from=${TINY_BASE} /lib/*-gnu/libpcre2* /lib/`;
      const app = imageProject({ "Dockerfile.lazy": `FROM debian:bookworm-slim\n${copy}\n` });
      const { id } = await app.ensure({ install: install("1.0") });
      expect(inImage(id, "helper; id -un; sudo id -un")).toBe("1.0\nuser\nroot");
    },
    SLOW,
  );

  test(
    "keeps an agent that the Dockerfile installs, unless a profile names a version",
    async () => {
      const own =
        "RUN printf '#!/bin/sh\\necho own' > /bin/helper && chmod +x /bin/helper\nENV PATH=/bin:/usr/local/bin";
      const app = imageProject({ "Dockerfile.lazy": `FROM ${TINY_BASE}\n${own}\n` });
      expect(inImage((await app.ensure({ install: install("1.0") })).id, "helper")).toBe("own");
      const agents = { newer: { harness: "codex", version: "2.0" } };
      expect(inImage((await app.ensure({ install: install("2.0"), agents })).id, "helper")).toBe("2.0");
    },
    SLOW,
  );

  test(
    "is not needed for the pinned Claude Code, in the default image or on top of it",
    async () => {
      const pinned = claudeCode.install({ harness: "claude-code" });
      const plain = await imageProject({}, { dockerfile: undefined }).ensure({ install: pinned });
      expect(plain).toMatchObject({ name: await defaultImage(), log: "" });
      const custom = await imageProject({ "Dockerfile.lazy": "FROM lazy-runner\nENV A=1\n" }).ensure({
        install: pinned,
        rebuild: "cached",
      });
      expect(custom.log.match(/^Building/gm)).toHaveLength(1);
      expect(inImage(custom.id, "claude --version")).toStartWith(`${pinned.version} `);
    },
    SLOW,
  );
});

describeContainers("the default image", () => {
  test(
    "has the listed tools and no node, and renders a page",
    async () => {
      const script = `
      for tool in git curl jq wget unzip less ssh gpg chromium; do command -v $tool > /dev/null; done
      if command -v node lazy; then exit 1; fi
      sudo id -un
      echo '<h1>Hello</h1>' > /tmp/page.html
      "$CHROME_BIN" --headless --disable-gpu --no-sandbox --hide-scrollbars \
        --window-size=1280,1600 --screenshot=/tmp/shot.png file:///tmp/page.html > /dev/null
      head -c 4 /tmp/shot.png | tail -c 3`;
      expect(inImage(await defaultImage(), script)).toBe("root\nPNG");
    },
    SLOW,
  );
});
