import type { ErrorData } from "../common/errors.ts";
import type { Project } from "../config/project.ts";
import type { Settings } from "../config/schema.ts";
import type { Engine } from "../docker/engine.ts";
import type { InputOf, OperationName, OutputOf } from "../operations/table.ts";
import type { Store } from "../store/store.ts";

export interface Outcome {
  status: "ok" | "warning" | "error";
  detail: string;
  fix?: string;
  /** What `--fix` does about it. It must lose nothing, and returns a sentence for each change. */
  repair?: () => Promise<string[]>;
}

/** What checks look at. Where one part is missing, its own check says why, and those that need it are left out. */
export interface Patient {
  /** Outside a repository, this stands for the current folder, and `noRepository` says why. */
  project: Project;
  noRepository?: ErrorData;
  /** Never holds a line that the user has not agreed to. */
  settings?: Settings;
  /** Read-only. */
  store?: Store;
  /** Undefined on the host-process runner. */
  connect?: () => Promise<Engine>;
  /** Undefined if none is needed, or none answers. */
  engine(): Promise<Engine | undefined>;
  /** Undefined if none runs. */
  daemon(): Promise<{ pid: number; version: string; build: string } | undefined>;
  /** For repairs: has the daemon run an operation, and starts it if need be. */
  call<Name extends OperationName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>>;
  progress(line: string): void;
}

export interface Check {
  name: string;
  /** Replaces the usual time limit. */
  limitMs?: number;
  /** Changes nothing. A thrown error becomes the outcome, with its hint as the fix. Undefined leaves the check out. */
  run(patient: Patient, signal: AbortSignal): Promise<Outcome | undefined>;
}

export const ok = (detail: string): Outcome => ({ status: "ok", detail });

export const warning = (detail: string, fix: string, repair?: Outcome["repair"]): Outcome => ({
  status: "warning",
  detail,
  fix,
  repair,
});

export const error = (detail: string, fix: string, repair?: Outcome["repair"]): Outcome => ({
  status: "error",
  detail,
  fix,
  repair,
});

/** A sentence, and beneath it the things that it speaks of. */
export const listing = (heading: string, lines: string[] = []): string => [heading, ...lines].join("\n");
