export const STATUSES = [
  "backlog",
  "queued",
  "working",
  "blocked",
  "pairing",
  "interrupted",
  "complete",
  "abandoned",
] as const;

export type Status = (typeof STATUSES)[number];

/** Every change of state that exists. The store refuses any other. */
const NEXT: Record<Status, Status[]> = {
  backlog: ["queued", "pairing", "complete", "abandoned"],
  queued: ["working", "backlog", "interrupted", "abandoned"],
  working: ["blocked", "interrupted", "queued"],
  blocked: ["queued", "pairing", "complete", "abandoned"],
  pairing: ["blocked"],
  interrupted: ["queued", "pairing", "blocked", "complete", "abandoned"],
  complete: [],
  abandoned: ["blocked", "backlog"],
};

export const canMove = (from: Status, to: Status): boolean => from === to || NEXT[from].includes(to);

/** A turn is running, or will without anybody's help. */
export const isActive = (status: Status): boolean => status === "queued" || status === "working";

export const isFinished = (status: Status): boolean => status === "complete" || status === "abandoned";

export const needsPerson = (status: Status): boolean => status === "blocked" || status === "interrupted";

export const OPEN_STATUSES: Status[] = STATUSES.filter((status) => !isFinished(status));
