import { signal } from "@preact/signals";
import {
  Check,
  CircleCheck,
  CircleDashed,
  CircleDot,
  CirclePause,
  CircleSlash,
  Clock,
  LoaderCircle,
  type LucideIcon,
  MessageCircleQuestionMark,
  Users,
  X,
} from "lucide-preact";
import type { VNode } from "preact";
import type { TaskView } from "../../../operations/views.ts";
import type { Status } from "../../../store/status.ts";
import type { CheckResult } from "../../../store/turns.ts";
import { span } from "../format.ts";

type Look = [label: string, tone: string, icon: LucideIcon];

const LOOKS: Record<Status, Look> = {
  backlog: ["Backlog", "gray", CircleDashed],
  queued: ["Queued", "gray", Clock],
  working: ["Working", "blue spin", LoaderCircle],
  blocked: ["Needs review", "amber", CircleDot],
  pairing: ["Pairing", "violet", Users],
  interrupted: ["Interrupted", "red", CirclePause],
  complete: ["Accepted", "green", CircleCheck],
  abandoned: ["Abandoned", "gray", CircleSlash],
};

const ASKING: Look = ["Has a question", "violet", MessageCircleQuestionMark];

type Stated = Pick<TaskView, "status" | "questions">;

const lookOf = ({ status, questions }: Stated): Look =>
  status === "blocked" && questions.length > 0 ? ASKING : LOOKS[status];

export function StatusIcon({ task }: { task: Stated }): VNode {
  const [label, tone, Icon] = lookOf(task);
  return (
    <span class={`tinted ${tone}`} role="img" aria-label={label} title={label}>
      <Icon />
    </span>
  );
}

export function StatusBadge({ task }: { task: Stated }): VNode {
  const [label, tone, Icon] = lookOf(task);
  return (
    <span class={`badge ${tone}`}>
      <Icon /> {label}
    </span>
  );
}

export function Verdict({
  status,
  name = "Checks",
}: {
  status: CheckResult["status"] | null;
  name?: string;
}): VNode | null {
  if (!status) return null;
  return (
    <span class={`tinted ${status === "passed" ? "green" : "red"}`}>
      {status === "passed" ? <Check /> : <X />} {name} {status.replaceAll("-", " ")}
    </span>
  );
}

export function Size({ additions, deletions }: { additions: number; deletions: number }): VNode {
  return (
    <span class="size">
      <span class="tinted green">+{additions.toLocaleString("en-US")}</span>
      <span class="tinted red">−{deletions.toLocaleString("en-US")}</span>
    </span>
  );
}

const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 1000);

export function Ago({ at }: { at: number }): VNode {
  return <time title={new Date(at).toString()}>{span(now.value - at, 1)} ago</time>;
}
