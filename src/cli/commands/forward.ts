import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { errorCode, errorText, refused, usage } from "../../common/errors.ts";
import type { DaemonClient, Listener } from "../../daemon/client.ts";
import { chunksOf, write } from "../../link/wire.ts";
import { forwardTarget } from "../../operations/forward.ts";
import { defineCommand, TASK_ARG } from "../command.ts";

const ANY_PORT = 0;

/** `local` is undefined where the user left it to lazy. */
function parsePorts(word: string): { local: number | undefined; port: number } {
  const [, local, port] = (/^(?:(\d{1,5}):)?(\d{1,5})$/.exec(word) ?? []).map((part) => part && Number(part));
  if (port && port < 65_536 && local !== "" && (local ?? 0) < 65_536) return { local, port };
  throw usage(`"${word}" is not a port`, { hint: "Write 3000, or 8080:3000 to reach the task's 3000 at your 8080." });
}

/** Each connection asks the daemon anew, so forwarding outlives a restart of the daemon or the container. */
async function carry(daemon: DaemonClient, task: string, port: number, socket: Socket): Promise<void> {
  const gone = new AbortController();
  socket.on("error", () => {}).on("close", () => gone.abort());
  const listener: Listener = async (message, wire) => {
    if (message.type === "stdout") return write(socket, Buffer.from(message.data, "base64"));
    if (message.type !== "started") return;
    const upload = async (): Promise<void> => {
      for await (const chunk of chunksOf(socket)) await wire.send({ type: "input", data: chunk.toBase64() });
      await wire.send({ type: "eof" });
    };
    upload().catch(() => socket.destroy());
  };
  try {
    await daemon.call("forward", { task, port }, listener, gone.signal);
    socket.end();
  } catch (error) {
    const clientLeft = socket.destroyed;
    socket.destroy();
    if (!clientLeft && errorCode(error) !== "link-lost") throw error;
  }
}

/** Listens on the first of `choices` that is free, and returns it. */
async function listen(choices: number[], onConnection: (socket: Socket) => void): Promise<number> {
  let cause: string | undefined;
  for (const choice of choices) {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, onConnection).listen(choice, "127.0.0.1");
    try {
      await once(server, "listening");
      return (server.address() as AddressInfo).port;
    } catch (error) {
      cause = errorCode(error);
    }
  }
  throw refused(
    `port ${choices[0]} of this machine is ${cause === "EADDRINUSE" ? "in use" : `not available (${cause})`}`,
    {
      hint: "Choose another before the colon, or 0 for any free one.",
    },
  );
}

export const forward = defineCommand({
  description: "Reach a server in a task's container from this machine's loopback. It runs until Ctrl-C.",
  examples: ["lazy forward fix 3000", "lazy forward fix 8080:3000 5432"],
  args: {
    task: TASK_ARG,
    ports: { type: "positional", multiple: true, description: "The task's port, or yours and the task's: 8080:3000" },
  },
  async run(cli, args) {
    const wanted = args.ports.map(parsePorts);
    const { id, code, onHost } = await cli.query(forwardTarget, { task: args.task });
    // Without a container, lazy would listen on the very port that it connects to.
    if (onHost && wanted.some(({ local }) => wanted.some(({ port }) => port === local))) {
      throw refused(`${code} runs on this machine, so its ports are yours already`, { hint: "Open them directly." });
    }
    const daemon = await cli.daemon();
    await daemon.start();
    let lastProblem = "";
    const report = (problem: string): void => {
      if (problem && problem !== lastProblem) cli.note(problem);
      lastProblem = problem;
    };
    const forwarded: { port: number; local: number; url: string }[] = [];
    for (const { local: asked, port } of wanted) {
      const choices = asked !== undefined ? [asked] : onHost ? [ANY_PORT] : [port, ANY_PORT];
      const local = await listen(choices, (socket) =>
        carry(daemon, id, port, socket).then(
          () => report(""),
          (error: unknown) => report(errorText(error)),
        ),
      );
      forwarded.push({ port, local, url: `http://127.0.0.1:${local}` });
    }
    const lines = forwarded.map(({ port, url }) => `${url} reaches port ${port} of ${code}.`);
    cli.result(forwarded, lines.join("\n"), "Press Ctrl-C to stop.");
    await new Promise(() => {});
  },
});
