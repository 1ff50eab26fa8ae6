import type { Project } from "../config/project.ts";
import { daemonSocket } from "./messages.ts";

/** Whether the project's daemon is there. A command that only reads asks this way: node:net is slow to load. */
export async function isListening(project: Project): Promise<boolean> {
  const unix = daemonSocket(project);
  const socket = await Bun.connect({ unix, socket: { data() {} } }).catch(() => undefined);
  socket?.end();
  return socket !== undefined;
}
