import { withDeadline } from "../common/async.ts";
import { errorData, errorText, failed } from "../common/errors.ts";
import { type Check, error, listing, type Outcome, type Patient } from "./check.ts";
import { agentBinary } from "./checks/agent-binary.ts";
import { containers } from "./checks/containers.ts";
import { credentials } from "./checks/credentials.ts";
import { daemon } from "./checks/daemon.ts";
import { disk } from "./checks/disk.ts";
import { engine } from "./checks/engine.ts";
import { git } from "./checks/git.ts";
import { gitGuards } from "./checks/git-guards.ts";
import { image } from "./checks/image.ts";
import { oldAgents } from "./checks/old-agents.ts";
import { oldImages } from "./checks/old-images.ts";
import { probe } from "./checks/probe.ts";
import { repository } from "./checks/repository.ts";
import { settings } from "./checks/settings.ts";
import { store } from "./checks/store.ts";
import { worktrees } from "./checks/worktrees.ts";

const LIMIT_MS = 15_000;

const CHECKS: Check[] = [
  git,
  repository,
  settings,
  engine,
  image,
  oldImages,
  agentBinary,
  oldAgents,
  credentials,
  daemon,
  store,
  gitGuards,
  containers,
  worktrees,
  disk,
];

export interface Report {
  ok: boolean;
  checks: { name: string; status: Outcome["status"]; detail: string; fix: string | null }[];
  /** What was changed on request. */
  repairs: string[];
}

export interface DoctorOptions {
  /** Which checks may make their repairs. */
  repair?: "all" | "git-guards";
  probe?: boolean;
}

export async function runCheck(check: Check, patient: Patient): Promise<Outcome | undefined> {
  const { name, limitMs = LIMIT_MS } = check;
  const late = (): Error => failed(`the ${name} check did not finish in ${limitMs / 1000} s`);
  try {
    return await withDeadline(check.run(patient, AbortSignal.timeout(limitMs)), limitMs, late);
  } catch (thrown) {
    const { message, details, hint = "Deal with that cause, and run `lazy doctor` again." } = errorData(thrown);
    return error(listing(message, details), hint);
  }
}

/** Runs the checks side by side. One that is repaired runs again, so that the report tells how things are now. */
export async function examine(patient: Patient, options: DoctorOptions): Promise<Report> {
  const repairs: string[] = [];
  const attend = async (check: Check): Promise<Report["checks"]> => {
    let outcome = await runCheck(check, patient);
    if (outcome?.repair && (options.repair === "all" || options.repair === check.name)) {
      const failure = await outcome.repair().then((done) => void repairs.push(...done), errorText);
      outcome = await runCheck(check, patient);
      if (outcome && failure) outcome.detail = listing(outcome.detail, [`The repair failed: ${failure}`]);
    }
    return outcome
      ? [{ name: check.name, status: outcome.status, detail: outcome.detail, fix: outcome.fix ?? null }]
      : [];
  };
  const checks = (await Promise.all(CHECKS.map(attend))).flat();
  // It comes last, since it uses what the others may have repaired.
  if (options.probe) checks.push(...(await attend(probe)));
  return { ok: checks.every(({ status }) => status !== "error"), checks, repairs };
}
