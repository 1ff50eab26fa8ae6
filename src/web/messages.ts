import type { ErrorData } from "../common/errors.ts";

/** The WebSocket's protocol. A browser can set no header on one, so the token is offered as a second protocol. */
export const PROTOCOL = "lazy";

/** One socket carries all of a page's calls. A browser allows only six plain requests at once, over all its tabs. */
export type PageMessage = { type: "call"; id: number; name: string; input: unknown } | { type: "cancel"; id: number };

export type Reply =
  | { type: "progress"; line: string }
  | { type: "item"; item: unknown }
  | { type: "result"; value: unknown }
  | { type: "error"; error: ErrorData };

export type ServerMessage = Reply & { id: number };
