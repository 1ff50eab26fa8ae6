import { abortable } from "../common/async.ts";
import { errorCode, errorData } from "../common/errors.ts";

const ENGINE_RETRY_MS = 1000;

/** An exported key wakes those who wait at once; one that is stored is found at the next try. */
export const KEY_RETRY_MS = 5000;

/** Begins the reason of a task that cannot go on until somebody has a key for it. */
export const WAITS_FOR_KEY = "waits for a credential: ";

/** The first line is whole by itself, since lists show no more. */
export function keyWaitReason(error: unknown): string {
  const { message, hint = "" } = errorData(error);
  return `${WAITS_FOR_KEY}${message}; run \`lazy daemon start\` with the key exported, or see \`lazy auth --help\`\n${hint}`;
}

/** While the engine does not answer, nobody knows whether a container lives, so this waits until it does. */
export async function whenEngineAnswers<T>(
  { progress, signal }: { progress(line: string): void; signal: AbortSignal },
  work: () => Promise<T>,
): Promise<T> {
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (errorCode(error) !== "no-engine") throw error;
      if (tries === 0) progress(`${errorData(error).message}. The turn goes on once it does.`);
      await abortable(Bun.sleep(ENGINE_RETRY_MS), signal);
    }
  }
}

/** Whether the sandbox was taken from under lazy, so that trying again is likely to help. */
export function isSandboxDeath(error: unknown): boolean {
  const code = errorCode(error) ?? "";
  // A lazy-agent that cannot run in its image says why. One that was killed says nothing.
  if (code === "no-agent") return errorData(error).details?.length === 0;
  return ["turn-lost", "link-lost", "no-engine", "not-found", "conflict"].includes(code);
}
