import { STDERR, writeFully } from "./output.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

/** Quick work shows nothing. */
const QUIET_MS = 700;

/** A terminal's last line while lazy is busy: a sign of life, and the time so far. */
export class Spinner {
  private static isShown = false;
  private timer: Timer | undefined;

  constructor(private readonly enabled: boolean) {}

  /** What to write to stderr before anything else, so that it takes the spinner's place. */
  static erasure(): string {
    const erase = Spinner.isShown ? "\r\x1b[K" : "";
    Spinner.isShown = false;
    return erase;
  }

  async during<T>(work: Promise<T>): Promise<T> {
    const began = performance.now();
    const draw = (): void => {
      const elapsed = performance.now() - began;
      if (elapsed < QUIET_MS) return;
      const [frame, seconds] = [FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length], Math.floor(elapsed / 1000)];
      writeFully(STDERR, `\r${frame} ${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, "0")} \x1b[K`);
      Spinner.isShown = true;
    };
    if (this.enabled) this.timer = setInterval(draw, FRAME_MS);
    return work.finally(() => this.stop());
  }

  stop(): void {
    clearInterval(this.timer);
    writeFully(STDERR, Spinner.erasure());
  }
}
