import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LINK_LIFETIME_MS, Sessions } from "../../src/web/sessions.ts";
import { TestProject, until } from "../support/project.ts";
import { writeFiles } from "../support/scratch.ts";
import { serve } from "../support/servers.ts";
import { describeBrowser, launchBrowser, linkTo, visit } from "./browser.ts";

const SLOW = 180_000;

let p;
beforeAll(() => {
  p = new TestProject({ config: `[checks]\npost_turn = "cat reply.md; false"` });
});
afterAll(() => p[Symbol.asyncDispose](), SLOW);

test("a link that is not used in time signs nobody in", () => {
  const sessions = new Sessions();
  expect(sessions.signIn(sessions.invite(0), LINK_LIFETIME_MS)).toBeUndefined();
  expect(sessions.admits(sessions.signIn(sessions.invite(0), LINK_LIFETIME_MS - 1))).toBe(true);
  expect(sessions.admits(sessions.invite())).toBe(false);
});

describe("the dashboard's server", () => {
  const parts = async () => {
    const { origin, hash, port } = new URL(await linkTo(p));
    const signIn = (headers = {}) =>
      fetch(`${origin}/session`, {
        method: "POST",
        headers: { Origin: origin, Authorization: `Bearer ${hash.split("/").at(-1)}`, ...headers },
      });
    return { origin, port, signIn };
  };
  /** Resolves with the open socket, or with null if it is refused. */
  const openSocket = (origin, token, headers = { Origin: origin }) => {
    const socket = new WebSocket(`${origin.replace("http", "ws")}/socket`, { protocols: ["lazy", token], headers });
    return new Promise<WebSocket | null>((resolve) =>
      Object.assign(socket, { onopen: () => resolve(socket), onclose: () => resolve(null) }),
    );
  };

  test.skipIf(process.platform !== "linux")(
    "listens only once asked for, and then on loopback alone",
    async () => {
      await p.lazy("daemon", "start");
      const { pid } = await p.json("daemon", "status");
      const addresses = () => {
        const open = Bun.spawnSync(["ls", "-l", `/proc/${pid}/fd`]).stdout.toString();
        const tables = ["tcp", "tcp6"].map((name) => `/proc/${pid}/net/${name}`).filter(existsSync);
        const sockets = tables.flatMap((table) =>
          readFileSync(table, "utf8")
            .split("\n")
            .map((line) => line.trim().split(/\s+/)),
        );
        return sockets
          .filter((fields) => fields[3] === "0A" && open.includes(`socket:[${fields[9]}]`))
          .map((fields) => fields[1]);
      };
      expect(addresses()).toEqual([]);
      const { port } = await parts();
      await parts();
      expect(addresses()).toEqual([`0100007F:${Number(port).toString(16).toUpperCase().padStart(4, "0")}`]);
    },
    SLOW,
  );

  test(
    "checks Host and Origin, and takes a link once",
    async () => {
      const { origin, port, signIn } = await parts();
      expect((await fetch(origin, { headers: { Host: `rebound.example:${port}` } })).status).toBe(403);
      expect((await signIn({ Host: `rebound.example:${port}`, Origin: `http://rebound.example:${port}` })).status).toBe(
        403,
      );
      for (const Origin of ["http://127.0.0.1:3000", "null", ""]) expect((await signIn({ Origin })).status).toBe(403);
      expect((await signIn({ Authorization: "Bearer guess" })).status).toBe(401);
      const granted = await signIn();
      expect([granted.status, granted.headers.get("Set-Cookie")]).toEqual([200, null]);
      expect((await signIn()).status).toBe(401);

      const token = await granted.text();
      expect(await openSocket(origin, "guess")).toBeNull();
      expect(await openSocket(origin, token, { Origin: "http://127.0.0.1:3000" })).toBeNull();
      expect(await openSocket(origin, token, {})).toBeNull();
      const policy = (await fetch(origin)).headers.get("Content-Security-Policy");
      expect(policy).toStartWith("default-src 'none'; script-src 'self';");
      expect(policy).toContain("frame-ancestors 'none'");
      expect(policy).not.toContain("unsafe");
    },
    SLOW,
  );

  test(
    "offers a page only its own list of operations, and checks their input",
    async () => {
      const { origin, signIn } = await parts();
      const socket = await openSocket(origin, await (await signIn()).text());
      const ask = (name, input) => {
        socket.send(JSON.stringify({ type: "call", id: 1, name, input }));
        return new Promise((resolve) => (socket.onmessage = ({ data }) => resolve(JSON.parse(data))));
      };
      expect(await ask("overview", {})).toMatchObject({ type: "result", value: { name: "project" } });
      for (const name of ["shell", "dashboard", "forward", "constructor"])
        expect(await ask(name, {})).toMatchObject({ error: { code: "forbidden" } });
      expect(await ask("saveDraft", { name: "../store", json: "" })).toMatchObject({ error: { kind: "usage" } });
      expect(await ask("fileContent", { commit: "--help", path: "a", encoding: "utf8" })).toMatchObject({
        error: { kind: "usage" },
      });
      socket.send("{");
      expect(await new Promise((resolve) => (socket.onclose = ({ code }) => resolve(code)))).toBe(1003);
    },
    SLOW,
  );

  test(
    "`lazy dashboard` hands its link to the browser, and --print does not",
    async () => {
      const [BROWSER, opened] = [join(p.dir, "browser"), join(p.dir, "opened")];
      writeFiles(p.dir, { browser: `#!/bin/sh\necho "$1" >> ${opened}\n` });
      chmodSync(BROWSER, 0o755);
      await p.attempt(["dashboard", "--print"], { env: { BROWSER } });
      const { stdout } = await p.attempt(["dashboard"], { env: { BROWSER } });
      expect(await until("the browser", () => existsSync(opened) && readFileSync(opened, "utf8"))).toBe(stdout);
    },
    SLOW,
  );
});

describeBrowser("the dashboard in a browser", () => {
  const other = serve(() => new Response("<h1>A dev server</h1>", { headers: { "Content-Type": "text/html" } }));
  let browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  }, SLOW);
  afterAll(() => browser?.close(), SLOW);

  test(
    "an agent's text stays text, and loads nothing",
    async () => {
      const beacon = `${other.url}/beacon`;
      const html = `<img src="${beacon}" onerror="document.title='ran'"><script>document.title='ran'</script>`;
      const name = "<img src=x onerror=alert(1)>.html";
      const files = {
        "reply.md": [
          html,
          `Inline ${html} <style>@import "${beacon}";</style> <iframe src="${beacon}"></iframe>`,
          `![a picture](${beacon}) [script](javascript:alert(1)) [data](data:text/html,x) [page](${other.url}/page)`,
          `\`\`\`"><img src=${beacon}>\n${html}\n\`\`\``,
        ].join("\n\n"),
        [name]: `${html}\nif (admin\u202e) {}\n`,
        "a.svg": `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>fetch("${beacon}")</script><image href="${beacon}"/></svg>`,
        "wide.md": `${"a|".repeat(3000)}\n${"-|".repeat(3000)}\n${"a\n".repeat(8000)}`,
      };
      writeFiles(join(p.dir, "hostile"), files);
      await p.task("hostile", `cp ${p.dir}/hostile/* .; cat reply.md`, "--goal", html);
      await p.lazy("unblock", "hostile", "--wait", "-m", "cat wide.md");

      await using v = await visit(browser, p);
      const { page } = v;
      const expectInert = async () =>
        expect(await page.locator("main :is(script, style, iframe, img:not(figure img))").count()).toBe(0);
      await page.getByRole("link", { name: html }).click();
      await page.locator(".markdown", { hasText: `Inline ${html}` }).waitFor();
      const links = await page
        .locator(".markdown a")
        .evaluateAll((all) => all.map(({ href, rel }) => `${href} ${rel}`));
      expect(new Set(links)).toEqual(new Set([beacon, `${other.url}/page`].map((url) => `${url} noopener noreferrer`)));
      expect(await page.locator("table").count()).toBe(0);
      await expectInert();

      await page.keyboard.press("d");
      await page.getByRole("region", { name }).locator(".code", { hasText: html }).waitFor();
      await v.see("U+202E");
      const picture = page.getByAltText("a.svg, after");
      expect(await picture.evaluate((image) => image.decode().then(() => image.naturalWidth))).toBe(9);
      await expectInert();
      await v.open("search/onerror");
      await page.locator(".hit mark").first().waitFor();
      await expectInert();

      expect(await page.title()).not.toBe("ran");
      expect(other.seen).toEqual([]);
      // Nothing above leaned on the policy, which is a second line of defence.
      expect(v.faults.filter((fault) => !fault.includes(beacon))).toEqual([]);
      await expect(page.evaluate(() => (document.body.innerHTML = "<b>"))).rejects.toThrow("TrustedHTML");
    },
    SLOW,
  );

  test(
    "a server on another port gets nothing of the session, and a link works in one browser",
    async () => {
      await using v = await visit(browser, p);
      expect(v.page.url()).toBe(`${v.origin}/#/`);
      const token = await v.page.evaluate(() => localStorage.getItem("token"));
      await v.page.goto(other.url);
      const reach = await v.page.evaluate(
        async ([origin, token]) => ({
          stored: localStorage.length + document.cookie.length,
          read: await fetch(origin, { credentials: "include" }).then(
            () => true,
            () => false,
          ),
          socket: await new Promise((resolve) => {
            const socket = new WebSocket(`${origin.replace("http", "ws")}/socket`, ["lazy", token]);
            Object.assign(socket, { onopen: () => resolve(true), onclose: () => resolve(false) });
          }),
        }),
        [v.origin, token],
      );
      expect(reach).toEqual({ stored: 0, read: false, socket: false });
      expect(JSON.stringify(other.seen)).not.toContain(token);

      const stranger = await browser.newPage();
      await stranger.goto(v.link);
      await stranger.getByText("Sign in from your terminal").waitFor();
      await stranger.goto(await linkTo(p));
      await stranger.getByRole("link", { name: "Usage" }).waitFor();
      await stranger.close();
    },
    SLOW,
  );
});
