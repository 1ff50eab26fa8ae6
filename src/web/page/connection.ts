import { type Signal, signal } from "@preact/signals";
import { failed, LazyError } from "../../common/errors.ts";
import { type PageMessage, PROTOCOL, type Reply, type ServerMessage } from "../messages.ts";
import type { CallInput, CallName, CallOutput } from "../offered.ts";

/** In storage, which belongs to this port alone. A cookie would be sent to every server on the machine. */
const TOKEN_KEY = "token";
const RETRY_MS = 3000;

export const connection: Signal<"connecting" | "open" | "lost" | "signed-out"> = signal("connecting");

let socket: WebSocket | undefined;
let lastId = 0;
const listeners = new Map<number, (reply: Reply) => void>();

const lost = (): LazyError =>
  failed("the daemon does not answer", { code: "lost", hint: "Run `lazy dashboard` for a new link." });

export async function signIn(secret: string): Promise<void> {
  const response = await fetch("/session", { method: "POST", headers: { Authorization: `Bearer ${secret}` } });
  if (response.ok) localStorage.setItem(TOKEN_KEY, await response.text());
}

export function connect(): void {
  if (socket && socket.readyState <= WebSocket.OPEN) return;
  const token = localStorage.getItem(TOKEN_KEY);
  if (!token) {
    connection.value = "signed-out";
    return;
  }
  socket = new WebSocket(`ws://${location.host}/socket`, [PROTOCOL, token]);
  socket.onopen = () => (connection.value = "open");
  socket.onmessage = ({ data }) => {
    const message: ServerMessage = JSON.parse(data);
    listeners.get(message.id)?.(message);
  };
  socket.onclose = () => {
    for (const listener of listeners.values()) listener({ type: "error", error: lost().data });
    connection.value = connection.value === "open" || connection.value === "lost" ? "lost" : "signed-out";
    if (connection.value === "lost") setTimeout(connect, RETRY_MS);
  };
}

export interface CallOptions<Item> {
  signal?: AbortSignal;
  onItem?(item: Item): void;
  onProgress?(line: string): void;
}

const send = (message: PageMessage): void => socket?.send(JSON.stringify(message));

/** Has the daemon run an operation. A call that is aborted never settles. */
export function call<Name extends CallName, Item = never>(
  name: Name,
  input: CallInput<Name>,
  { signal, onItem, onProgress }: CallOptions<Item> = {},
): Promise<CallOutput<Name>> {
  if (socket?.readyState !== WebSocket.OPEN) return Promise.reject(lost());
  const id = ++lastId;
  signal?.addEventListener("abort", () => listeners.delete(id) && send({ type: "cancel", id }));
  return new Promise((resolve, reject) => {
    listeners.set(id, (reply) => {
      if (reply.type === "progress") return onProgress?.(reply.line);
      if (reply.type === "item") return onItem?.(reply.item as Item);
      listeners.delete(id);
      if (reply.type === "result") resolve(reply.value as CallOutput<Name>);
      else reject(new LazyError(reply.error));
    });
    send({ type: "call", id, name, input });
  });
}
