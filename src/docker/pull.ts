import type { Env } from "../common/env.ts";
import { errorCode, errorData, failed } from "../common/errors.ts";
import { printable } from "../common/text.ts";
import type { Engine } from "./engine.ts";
import { splitReference } from "./images.ts";
import { type EngineMessage, followMessages } from "./messages.ts";
import { registryAuth, registryOf } from "./registry-auth.ts";

export interface Pull {
  reference: string;
  platform?: string;
  /** Finds the user's Docker credentials. */
  env: Env;
  progress(line: string): void;
  signal?: AbortSignal;
}

export async function pullImage(engine: Engine, { reference, platform, env, progress, signal }: Pull): Promise<void> {
  const registry = registryOf(reference, engine.defaultRegistry);
  const { repository, tag } = splitReference(reference);
  const details: string[] = [];
  progress(`Pulling ${reference}`);
  // A public image needs no credential, so a broken helper matters only if the pull fails.
  const auth = await registryAuth(registry, env).catch((error) => void details.push(errorData(error).message));
  const encoded = Buffer.from(JSON.stringify(auth ?? {})).toString("base64");
  const headers = { "X-Registry-Auth": encoded.replaceAll("+", "-").replaceAll("/", "_") };
  const report = ({ id, status }: EngineMessage): void => {
    if (status === "Download complete" || status === "Pull complete") progress(printable(`  ${id}: ${status}`));
  };
  try {
    const query = { fromImage: repository, tag, platform };
    await followMessages(await engine.stream("POST", "/images/create", { query, headers, signal }), report, signal);
  } catch (error) {
    if (signal?.aborted || errorCode(error) === "no-engine") throw error;
    const login = registry === engine.defaultRegistry ? "docker login" : `docker login ${registry}`;
    throw failed(`the image ${reference} could not be pulled`, {
      code: "pull",
      details: [printable(errorData(error).message), ...details],
      hint: `Check its name and your network. For a private image, run \`${login}\` first.`,
    });
  }
}
