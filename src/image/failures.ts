import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type ErrorData, errorCode, errorData } from "../common/errors.ts";
import { readText, writeAtomic } from "../common/files.ts";
import type { Project } from "../config/project.ts";
import type { Recipe } from "./recipe.ts";

const IMAGE_FAULTS = ["build", "pull", "unfit-image"];

const file = (project: Project): string => join(project.stateDir, "failed-build.json");

/** Keeps why a build failed, so that doctor can tell an image that will not build from one that is not built yet. */
export function noteFailure(project: Project, { name, inputs }: Recipe, error: unknown): void {
  if (!IMAGE_FAULTS.includes(errorCode(error) ?? "") || !existsSync(project.gitDir)) return;
  writeAtomic(file(project), JSON.stringify({ name, inputs, error: errorData(error) }));
}

export function lastFailure(project: Project, { name, inputs }: Recipe): ErrorData | undefined {
  const noted = JSON.parse(readText(file(project)) ?? "{}");
  return noted.name === name && noted.inputs === inputs ? noted.error : undefined;
}

export function forgetFailure(project: Project, recipe: Recipe): void {
  if (lastFailure(project, recipe)) rmSync(file(project), { force: true });
}
