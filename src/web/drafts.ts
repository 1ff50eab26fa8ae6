import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { readText, writeAtomic } from "../common/files.ts";
import { defineOperation, defineQuery, MAX_TEXT } from "../operations/operation.ts";
import type { Reader } from "../tasks/core.ts";

const name = z.string().regex(/^[a-z0-9-]{1,80}$/);

/** A browser's own storage is out of reach once the dashboard has another port, so the daemon keeps a copy. */
const draftPath = ({ project }: Reader, name: string): string => join(project.stateDir, "drafts", `${name}.json`);

export const loadDraft = defineQuery({
  description: "What a person has typed and not yet sent.",
  roles: ["person"],
  input: z.strictObject({ name }),
  run: (reader, { name }): string | null => readText(draftPath(reader, name)) ?? null,
});

export const saveDraft = defineOperation({
  description: "Keep a draft, or with null forget it.",
  roles: ["person"],
  input: z.strictObject({ name, json: z.string().max(MAX_TEXT).nullable() }),
  run(core, { name, json }): void {
    if (json === null) rmSync(draftPath(core, name), { force: true });
    else writeAtomic(draftPath(core, name), json);
  },
});
