import type { Duplex } from "node:stream";
import { Bell } from "../common/async.ts";
import { errorCode } from "../common/errors.ts";
import { Peer } from "../link/peer.ts";
import type { HostApi } from "../link/protocol.ts";

/** The way to the daemon, which comes and goes. */
export class Uplink {
  private peer: Peer<HostApi> | undefined;
  private readonly bell = new Bell();

  attach(stream: Duplex): void {
    this.peer?.close();
    this.peer = new Peer(stream);
    this.bell.ring();
  }

  /** Waits for a daemon, and asks again whenever the link breaks before the answer. */
  async ask<T>(request: (peer: Peer<HostApi>) => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (;;) {
      const peer = await this.bell.until(() => this.peer?.isOpen && this.peer, signal);
      try {
        return await request(peer);
      } catch (error) {
        if (errorCode(error) !== "link-lost") throw error;
        // The stream may have broken a moment before the connection is known to be gone.
        await Promise.race([peer.closed, Bun.sleep(100)]);
      }
    }
  }
}
