import * as z from "zod";
import { errorCode, failed } from "../common/errors.ts";
import { OBJECT_ID } from "../git/git.ts";
import { Peer, type Service, serve } from "../link/peer.ts";
import { type AgentApi, type HostApi, LINK_VERSION } from "../link/protocol.ts";
import type { Transport } from "./runner.ts";

type Calls = AgentApi["calls"];

const HELLO_MS = 60_000;

/** For calls that run no program of the task's. A sandbox that hangs must not hold its task forever. */
const CALL_MS = 600_000;

const objectId = z.string().regex(OBJECT_ID);
const exit = z.object({ code: z.number().nullable(), signal: z.string().nullable() });

/** The agent has root in its container, so no answer from there is taken on trust. */
const ANSWERS: { [Name in keyof Calls]?: z.ZodType<Calls[Name]["result"]> } = {
  hello: z.object({ link: z.literal(LINK_VERSION), url: z.string(), token: z.string(), executable: z.string() }),
  read: z.object({
    output: z.array(z.object({ seq: z.number().int(), stream: z.enum(["stdout", "stderr"]), text: z.string() })),
    exit: exit.nullable(),
  }),
  run: exit.extend({ output: z.string().max(1 << 20), timedOut: z.boolean() }),
  listHome: z.array(z.object({ path: z.string(), size: z.number(), modifiedAt: z.number() })),
  readHome: z.string(),
  submoduleState: z.object({ head: objectId.nullable(), extras: z.array(objectId).max(1000) }),
  gitState: z.object({
    tip: objectId.nullable(),
    target: objectId.optional(),
    stray: z.object({ head: z.string(), leftBehind: z.array(z.string()) }).nullable(),
    unmerged: z.array(z.string()).nullable(),
    extras: z.array(z.object({ name: z.string(), commit: objectId })).max(1000),
  }),
};

/** The daemon's end of a link to a running lazy-agent. */
export class Sandbox {
  /** The loopback endpoint in the sandbox, its placeholder key, and lazy-agent's own path there. */
  hello!: Calls["hello"]["result"];
  /** People who are in it now. */
  sessions = 0;
  usedAt: number = Date.now();

  private constructor(readonly link: Peer<AgentApi>) {}

  static async connect(transport: Transport, service: Service<HostApi>): Promise<Sandbox> {
    const sandbox = new Sandbox(new Peer(transport.stream));
    const signal = AbortSignal.timeout(HELLO_MS);
    try {
      const [hello, reverse] = await Promise.all([
        sandbox.call("hello", null, signal),
        sandbox.link.open("reverse", null),
      ]);
      sandbox.hello = hello;
      serve(reverse.stream, service);
      return sandbox;
    } catch (error) {
      sandbox.link.close();
      if (errorCode(error) !== "link-lost" && !signal.aborted) throw error;
      throw failed("lazy-agent did not start in the task's sandbox", {
        code: "no-agent",
        details: transport.stderr().trim().split("\n").filter(Boolean),
        hint: "The image must be a Linux with glibc, such as Debian; Alpine is not. `lazy doctor --probe` looks further.",
      });
    }
  }

  async call<Name extends keyof Calls>(
    name: Name,
    params: Calls[Name]["params"],
    signal: AbortSignal = AbortSignal.timeout(CALL_MS),
  ): Promise<Calls[Name]["result"]> {
    const answer = await this.link.call(name, params, signal);
    const checked = ANSWERS[name]?.safeParse(answer);
    if (checked?.error) throw failed(`the task's sandbox gave an unusable answer to ${name}`, { code: "no-agent" });
    return checked ? checked.data : answer;
  }
}
