import { expect, test } from "bun:test";
import { join } from "node:path";
import { LAZY } from "../support/binary.ts";
import { writeChatGptLogin } from "../support/credentials.ts";
import { containerTest, docker } from "../support/engine.ts";
import { daemonPid, gate, open, reached, untilStatus } from "../support/faults.ts";
import { MODEL_KEY, TestProject, until } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import { serve } from "../support/servers.ts";

const SLOW = 300_000;
const SECRET = "s3cr3t-value-for-tests";

/** The files under the paths that hold the text. */
async function holders(text, ...paths) {
  return (await Bun.$`grep -rlaF -D skip -e ${text} ${paths}`.nothrow().text()).split("\n").filter(Boolean);
}

const relayTo = (model, request) => fetch(new URL(new URL(request.url).pathname, model.url), request);

containerTest(
  "the real key is in no container, inspect output, worktree, store or log; a secret is masked and cannot land",
  async () => {
    await using p = new TestProject({
      runner: "docker",
      agent: "claude-code",
      docker: 'network = "none"',
      config: "[checks]\npost_turn = 'echo check saw $TOKEN'",
    });
    await p.attempt(["env", "set", "TOKEN"], { stdin: `${SECRET}\n` });
    const steps = [`@bash env; echo $TOKEN > leak.txt; ${gate("search")}`, "@tool lazy_status {}", "@say Done."];
    await p.lazy("run", ["Look around", ...steps].join("\n"), "--code", "a");
    await reached(p, "a", "search");

    const { container } = await p.json("show", "a");
    const inside = (text) => {
      const places = "/proc/[0-9]*/environ /proc/[0-9]*/cmdline /home /root /etc /tmp /run /var/tmp /dev/shm";
      // The text goes in by stdin, or the search would find itself.
      const search = ["docker", "exec", "-i", container, "sh", "-c", `grep -rlaF -D skip -f - ${places} 2>/dev/null`];
      return Bun.spawnSync(search, { env: p.env, stdin: Buffer.from(text) }).stdout.toString();
    };
    expect(inside("lazy-placeholder")).toContain("/environ");
    expect(inside(MODEL_KEY)).toBe("");
    expect(docker("inspect", container)).not.toMatch(new RegExp(`${MODEL_KEY}|${SECRET}`));
    expect(docker("exec", container, "ls", "/sys/class/net")).not.toContain("eth");
    await open(p, "a", "search");
    await p.lazy("wait", "a");
    expect(await holders(MODEL_KEY, p.dir, `/proc/${await daemonPid(p)}/environ`)).toEqual([p.modelLog]);

    const shown = (await p.lazy("watch", "a", "--json")) + (await p.lazy("show", "a", "--json"));
    expect(shown).toContain("TOKEN=[secret]");
    expect(shown).toContain("check saw [secret]");
    expect(await holders(SECRET, p.project.stateDir)).toEqual([]);

    const refusal = await p.refused("accept", "a");
    expect(refusal).toContain("a secret's value in 1 file\n  leak.txt");
    expect(refusal).not.toContain(SECRET);
    const message = `Take ${SECRET} out\n@bash echo clean > leak.txt\n@say It was ${SECRET}.`;
    await p.lazy("unblock", "a", "-m", message, "--wait");
    const texts = (await p.json("show", "a")).turns.map(({ text }) => text);
    expect(texts.slice(-2)).toEqual([message, "It was [secret]."]);
    expect(await p.refused("accept", "a", "--merge")).toContain("the task's commits hold a secret's value");
    await p.lazy("accept", "a");
    expect(p.git("log", "-p", "main")).not.toContain(SECRET);
  },
  SLOW,
);

containerTest(
  "a stored credential reaches its profile's endpoint, and a usage limit queues the task until it resets",
  async () => {
    await using p = new TestProject({ runner: "docker", env: { ANTHROPIC_API_KEY: "exported-for-the-vendor" } });
    let resetsAt = 0;
    const gateway = serve((request) => {
      if (resetsAt) return relayTo(p.model, request);
      resetsAt = Math.ceil(Date.now() / 1000) + 3;
      const headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": `${resetsAt}`,
      };
      return Response.json(
        { type: "error", error: { type: "rate_limit_error", message: "" } },
        { status: 429, headers },
      );
    });
    p.configure({ config: `[agents.work]\nharness = "claude-code"\nendpoint = "${gateway.url}"\ncredential = "work"` });
    expect(await p.refused("run", "Hello", "--agent", "work")).toContain("lazy auth set work");
    await p.attempt(["auth", "set", "work"], { stdin: `${MODEL_KEY}\r\n` });

    const { turns } = await p.task("a", "@say Back again.", "--agent", "work");
    expect(turns.filter(({ role }) => role === "agent").map(({ outcome }) => outcome)).toEqual(["failed", "done"]);
    expect(turns.at(-1).text).toBe("Back again.");
    expect(turns.at(-1).createdAt).toBeGreaterThanOrEqual(resetsAt * 1000);
    expect(JSON.stringify(gateway.seen)).not.toContain("exported-for-the-vendor");
  },
  SLOW,
);

containerTest(
  "Codex uses the current token of a ChatGPT login, which stays on the host, and waits at its usage limit (T11)",
  async () => {
    await using p = new TestProject({
      runner: "docker",
      agent: "codex",
      env: { OPENAI_API_KEY: "", OPENAI_BASE_URL: "" },
    });
    let isLimited = false;
    const backend = serve((request) => {
      if (isLimited)
        return Response.json({ error: { type: "usage_limit_reached", resets_in_seconds: 7200 } }, { status: 429 });
      request.headers.set("authorization", `Bearer ${MODEL_KEY}`);
      return relayTo(p.model, request);
    });
    const first = writeChatGptLogin(p.home, { backend: `${backend.url}/backend-api` });
    await p.lazy("run", `Hello\n@bash env; ${gate("renew")}\n@say Done.`, "--code", "a");
    await reached(p, "a", "renew");
    const renewed = writeChatGptLogin(p.home);
    await open(p, "a", "renew");
    await p.lazy("wait", "a");
    const posts = backend.seen.filter(({ method }) => method === "POST");
    expect(posts.map(({ path, headers }) => [path, headers.authorization, headers["chatgpt-account-id"]])).toEqual(
      [first, renewed].map((token) => ["/backend-api/codex/responses", `Bearer ${token}`, "account-1"]),
    );
    for (const text of [renewed, "dummy-refresh-token"]) {
      expect(await holders(text, p.dir)).toEqual([join(p.home, ".codex/auth.json")]);
    }

    isLimited = true;
    await p.lazy("unblock", "a", "-m", "More");
    await until("the limit", async () => /usage limit/.test((await p.json("show", "a")).reason));
    expect((await untilStatus(p, "a", "queued")).retryAt).toBeGreaterThan(Date.now() + 6_000_000);
  },
  SLOW,
);

test(
  "lazy auth takes a key from a hidden prompt or stdin, never from its arguments, and never shows one",
  async () => {
    await using p = new TestProject({ env: { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "" } });
    for (const args of [["ANTHROPIC_API_KEY", SECRET], [`ANTHROPIC_API_KEY=${SECRET}`], [`sk-${SECRET}`], ["empty"]]) {
      const { code, stderr } = await p.attempt(["auth", "set", ...args]);
      expect([code, stderr.includes(SECRET)]).toEqual([2, false]);
    }
    let screen = "";
    const terminal = {
      data(_, bytes) {
        screen += Buffer.from(bytes);
      },
    };
    const child = Bun.spawn([LAZY, "auth", "set", "anthropic"], { cwd: p.dir, env: p.env, terminal });
    await until("the prompt", () => screen.includes("(hidden)"));
    child.terminal.write(`x\x7f\x1b[200~${SECRET}\x1b[201~\r`);
    await until("the answer", () => screen.includes("Stored ANTHROPIC_API_KEY in a file that only you can read"));
    expect([await child.exited, screen.includes(SECRET)]).toEqual([0, false]);
    child.terminal.close();

    expect(await holders(`"${SECRET}"`, p.dir)).toHaveLength(1);
    expect(await p.lazy("auth", "list")).toBe("ANTHROPIC_API_KEY  in a file that only you can read\n");
    expect(await p.lazy("auth", "rm", "ANTHROPIC_API_KEY")).toBe("Removed ANTHROPIC_API_KEY.\n");
    expect([await p.json("auth", "list"), await holders(SECRET, p.dir)]).toEqual([[], []]);
  },
  SLOW,
);

test(
  "lazy env gives variables to the project or one task, also from a file",
  async () => {
    await using p = new TestProject();
    writeFiles(p.root, {
      ".env": `\ufeffMODE=café\r\nOPENAI_API_KEY=${SECRET}\r\nPEM="one line\r\nanother"\r\n`,
      bad: "A=1\nB\n",
    });
    expect((await p.attempt(["env", "set", "--file", ".env"])).stderr).toContain("Left out OPENAI_API_KEY");
    expect(await p.refused("env", "set", "--file", "bad")).toContain("bad, line 2");
    expect(await p.refused("env", "set", "--file", "missing")).toContain("cannot read missing");
    await p.lazy("create", "--goal", "echo $MODE $OWN $A", "--code", "a");
    await p.lazy("env", "set", `OWN=${SECRET}=`, "--secret", "--task", "a");
    expect(await p.lazy("env", "list", "--task", "a")).toBe(
      "MODE=café\nPEM=one line (2 lines)\nOWN=(secret)  (only a)\n",
    );

    await p.lazy("start", "a");
    expect(await p.lazy("watch", "a")).toContain("café [secret]\n");
    expect((await p.task("b", 'echo "$MODE$OWN$OPENAI_API_KEY"')).turns.at(-1).text).toBe("café");
    await p.lazy("env", "unset", "MODE");
    expect(await p.lazy("unblock", "b", "-m", 'echo "<$MODE>"', "--wait")).toContain("<>");
    await p.lazy("accept", "a");
    await until("the task's secret to go", async () => (await holders(SECRET, p.lazyHome)).length === 0);
  },
  SLOW,
);
