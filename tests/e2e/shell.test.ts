import { afterAll, beforeAll, describe, expect, setDefaultTimeout, test } from "bun:test";
import { AgentTerminal } from "../support/agent-terminal.ts";
import { DOCKER_HOST } from "../support/engine.ts";
import { TestProject, until } from "../support/project.ts";

setDefaultTimeout(600_000);

for (const runner of ["host-process", "docker"] as const) {
  describe.skipIf(runner === "docker" && !DOCKER_HOST)(`a terminal session on the ${runner} runner`, () => {
    let project: TestProject;
    const shell = (script: string) => new AgentTerminal(project, ["shell", "t", "--", "sh", "-c", script]);

    beforeAll(async () => {
      project = new TestProject({ runner, docker: 'network = "none"' });
      await project.task("t", "true");
    });
    afterAll(() => project[Symbol.asyncDispose]());

    test("has the right size at once and after a resize, colours, UTF-8 and Ctrl-C", async () => {
      using terminal = shell(`trap 'stty size' WINCH; trap 'exit 7' INT; stty size; printf '\\033[31mred\\033[0m\\n'
        read line; echo "got $line"; while :; do sleep 0.05; done`);
      await terminal.sees(/^ ?50 160 red/);
      expect(terminal.raw).toContain("\x1b[31mred");
      terminal.press("über 日本\r");
      await terminal.sees(/got über 日本/);
      terminal.child.terminal.resize(91, 33);
      await terminal.sees(/33 91/);
      terminal.press("\x03");
      expect(await terminal.child.exited).toBe(7);
    });

    test("takes a large paste whole", async () => {
      const text = "é日本 0123456789\n".repeat(20_000);
      using terminal = shell(
        `stty raw -echo; echo ready; head -c ${Buffer.byteLength(text)} | git hash-object --stdin`,
      );
      await terminal.sees(/ready/);
      terminal.press(text);
      await terminal.sees(new RegExp(Bun.SHA1.hash(`blob ${Buffer.byteLength(text)}\0${text}`, "hex")));
    });

    test("restores the terminal when it is terminated, and ends the program", async () => {
      using terminal = shell(
        `trap 'touch hung-up; exit' HUP; printf '\\033[?25l\\033[?2004hready'; while :; do sleep 0.05; done`,
      );
      const { localFlags } = terminal.child.terminal;
      await terminal.sees(/ready/);
      expect(terminal.child.terminal.localFlags).not.toBe(localFlags);
      terminal.child.kill("SIGTERM");
      expect(await terminal.child.exited).toBe(143);
      expect(terminal.child.terminal.localFlags).toBe(localFlags);
      await until("the cursor", () => terminal.raw.includes("\x1b[?25h") && terminal.raw.includes("\x1b[?2004l"));
      await project.untilFile("t", "hung-up");
    });

    test("without a terminal it is a plain pipe, and its commits are recorded", async () => {
      const script = "cat; echo problem >&2; git commit -q --allow-empty -m Shell; exit 3";
      const result = await project.attempt(["shell", "t", "--", "sh", "-c", script], { stdin: "a\r\nb" });
      expect(result).toEqual({ stdout: "a\r\nb", stderr: "problem\n", code: 3 });
      expect(project.git("log", "-1", "--format=%s", "lazy/t")).toBe("Shell");
    });
  });
}
