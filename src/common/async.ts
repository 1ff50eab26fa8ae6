/** Runs jobs that share a key one after another, in order of arrival. */
export class KeyedQueue {
  private readonly tails = new Map<string, Promise<unknown>>();

  run<T>(key: string, job: () => Promise<T>): Promise<T> {
    const result = (this.tails.get(key) ?? Promise.resolve()).then(job);
    const tail = result
      .catch(() => {})
      .then(() => {
        if (this.tails.get(key) === tail) this.tails.delete(key);
      });
    this.tails.set(key, tail);
    return result;
  }

  isBusy(key: string): boolean {
    return this.tails.has(key);
  }
}

/** Settles as `work` does, or rejects with the signal's reason. The work itself goes on. */
export async function abortable<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work;
  const { promise, reject } = Promise.withResolvers<never>();
  const abort = (): void => reject(signal.reason);
  if (signal.aborted) abort();
  signal.addEventListener("abort", abort);
  try {
    return await Promise.race([work, promise]);
  } finally {
    signal.removeEventListener("abort", abort);
  }
}

/** Settles as `work` does, or rejects with `error()` after `ms`. */
export async function withDeadline<T>(work: Promise<T>, ms: number, error: () => Error): Promise<T> {
  const { promise, reject } = Promise.withResolvers<never>();
  const timer = setTimeout(() => reject(error()), ms);
  try {
    return await Promise.race([work, promise]);
  } finally {
    clearTimeout(timer);
  }
}

/** Wakes everyone who waits for something to change. */
export class Bell {
  private readonly waiting = new Set<() => void>();

  ring(): void {
    for (const wake of [...this.waiting]) wake();
  }

  /** Resolves with the first value of `read` that is neither false nor undefined, trying again at each ring. */
  async until<T>(read: () => T | false | undefined, signal?: AbortSignal): Promise<T> {
    for (;;) {
      const value = read();
      if (value !== false && value !== undefined) return value;
      const { promise, resolve } = Promise.withResolvers<void>();
      this.waiting.add(resolve);
      await abortable(promise, signal).finally(() => this.waiting.delete(resolve));
    }
  }
}
