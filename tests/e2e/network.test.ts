import { expect, test } from "bun:test";
import { connect } from "node:net";
import { containerTest, docker } from "../support/engine.ts";
import { killDaemon } from "../support/faults.ts";
import { TestProject, until } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import { serve } from "../support/servers.ts";

const SLOW = 300_000;

containerTest(
  "an allowlist opens the listed hosts and no others, and show says what was refused",
  async () => {
    const listed = serve(async (request) => new Response(`listed ${(await request.bytes()).length}`));
    const [projects, unlisted] = [serve(() => new Response()), serve(() => new Response())];
    const own = `127.0.0.1:${listed.port}`;
    await using p = new TestProject({ runner: "docker", docker: `network = "allowlist"\nallow_hosts = ["${own}"]` });
    writeFiles(p.root, { "lazy.toml": `[docker]\nallow_hosts = ["${own}", "127.0.0.1:${projects.port}"]` });
    await p.lazy("trust", "--yes");
    // The servers are on the host's loopback, an address that would otherwise be the container's own.
    const prompt = `get() { curl -sS --noproxy '' "$@" 2>&1; echo; }
get ${listed.url}
head -c 3000000 /dev/zero | get --proxytunnel --data-binary @- ${listed.url}
get ${projects.url}; get ${unlisted.url}; get --proxytunnel ${unlisted.url}
ls /sys/class/net`;
    const task = await p.task("a", prompt);
    const reply = task.turns.at(-1).text;
    expect(reply).toStartWith("listed 0\nlisted 3000000\n");
    expect(reply).toMatch(/not public.*not on the allowlist.*403/s);
    expect(reply).not.toContain("eth");
    expect([...projects.seen, ...unlisted.seen]).toEqual([]);

    const refusals = (await p.lazy("show", "a")).split("Refused hosts")[1].replace(/\s+/g, " ");
    expect(refusals).toMatch(
      new RegExp(`:${projects.port} leads to an address that is not public.*your own config.toml`),
    );
    expect(refusals).toContain(`add "127.0.0.1:${unlisted.port}" to allow_hosts under [docker]. (2 times)`);
  },
  SLOW,
);

/** With BUN_BE_BUN, lazy-agent is a whole Bun, so the image needs none. */
const SERVER = `Bun.serve({ port: 3000, hostname: "127.0.0.1", websocket: { message: (socket, text) => socket.send("echo " + text) },
  fetch: async (request, server) => server.upgrade(request) ? undefined : new Response(await request.bytes()) });
Bun.write("up", "")`;

async function startForward(p, ...ports) {
  const child = p.spawn(["forward", "a", ...ports, "--json"]);
  const errors = [];
  child.stderr.pipeTo(new WritableStream({ write: (bytes) => void errors.push(bytes) }));
  const { value } = await child.stdout.getReader().read();
  return {
    ports: JSON.parse(Buffer.from(value).toString()),
    errors: () => Buffer.concat(errors).toString(),
    [Symbol.dispose]: () => child.kill(),
  };
}

containerTest(
  "forward reaches a server in a container that has no network, WebSockets too",
  async () => {
    await using p = new TestProject({ runner: "docker", docker: 'network = "none"', files: { "server.js": SERVER } });
    const { container } = await p.task("a", "BUN_BE_BUN=1 lazy-agent server.js >/dev/null 2>&1 &");
    await p.untilFile("a", "up");
    const startedAt = () => docker("inspect", "-f", "{{.State.StartedAt}}", container);
    const before = startedAt();
    using forward = await startForward(p, "0:3000", "0:3001");
    const [{ url, local }, closed] = forward.ports;

    const body = "0123456789".repeat(500_000);
    const echoed = await Promise.all([1, 2, 3].map(async () => (await fetch(url, { method: "POST", body })).text()));
    expect(echoed.map((text) => text === body)).toEqual([true, true, true]);
    const socket = new WebSocket(url.replace("http", "ws"));
    socket.onopen = () => socket.send("hello");
    expect((await new Promise((resolve) => socket.addEventListener("message", resolve))).data).toBe("echo hello");

    await killDaemon(p);
    const plain = connect(local, "127.0.0.1");
    plain.write("POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: 5\r\n\r\nagain");
    expect(Buffer.concat(await plain.toArray()).toString()).toEndWith("again");
    expect(startedAt()).toBe(before);

    await expect(fetch(closed.url)).rejects.toThrow();
    await until("the reason", () => forward.errors().includes("nothing listens on port 3001"));
    expect(await p.refused("forward", "a", `${local}:3000`)).toContain("is in use");
  },
  SLOW,
);

test(
  "forward refuses what is no port, and a port that would lead to itself",
  async () => {
    await using p = new TestProject();
    await p.lazy("create", "--goal", "A", "--code", "a");
    for (const word of ["0", "65536", "web", "1:2:3", ":80"])
      expect((await p.attempt(["forward", "a", word])).code).toBe(2);
    expect(await p.refused("forward", "a", "3000:3000")).toContain("its ports are yours already");
  },
  SLOW,
);
