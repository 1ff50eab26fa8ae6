import type { Status } from "../../src/store/status.ts";

/** A command, or the end of a running turn: `finish` if it goes well, and `fail` if not. */
export type Action =
  | "start"
  | "unblock"
  | "comment"
  | "stop"
  | "resume"
  | "sync"
  | "redo"
  | "accept"
  | "close"
  | "reject"
  | "reopen"
  | "finish"
  | "fail";

interface Task {
  code: string;
  status: Status;
  parent?: string;
  after?: string;
  hasBranch: boolean;
  /** The strongest kind of message that its agent has not read. */
  unread?: "text" | "feedback";
  work: string[];
}

/** What the manual says of states, the queue and where work ends up, with no git, process or store. */
export class TaskModel {
  landed: string[] = [];
  private tasks: Record<string, Task> = {};
  private queue: string[] = [];

  constructor(private readonly slots: number) {}

  create(code: string, links: Pick<Task, "parent" | "after">) {
    this.tasks[code] = { code, status: "backlog", hasBranch: false, unread: "text", work: [], ...links };
  }

  states() {
    return Object.values(this.tasks).map(({ status, parent }) => `${status} ${parent ? `lazy/${parent}` : "main"}`);
  }

  isOpen(code: string) {
    return !["complete", "abandoned"].includes(this.tasks[code].status);
  }

  workOf(code: string) {
    return this.tasks[code].work.toSorted();
  }

  isChangedBy(action: Action, code: string) {
    const copy = Object.assign(new TaskModel(this.slots), structuredClone({ ...this }));
    const isAllowed = copy.act(action, copy.tasks[code]);
    return isAllowed && (action === "sync" || !Bun.deepEquals(copy.tasks, this.tasks));
  }

  /** Says whether the action is allowed, and names the files of the turns that start after it. */
  apply(action: Action, code: string, step: number) {
    return { isAllowed: this.act(action, this.tasks[code]), files: this.schedule(step) };
  }

  private act(action: Action, task: Task) {
    const { status, code } = task;
    const isActive = status === "queued" || status === "working";
    const isResting = this.isOpen(code) && !isActive && task.hasBranch;
    switch (action) {
      case "finish":
      case "fail":
        if (status !== "working") return false;
        if (task.unread === "feedback") return this.enqueue(task);
        task.status = action === "finish" ? "blocked" : "interrupted";
        return true;
      case "stop":
        if (isActive) task.status = task.hasBranch ? "interrupted" : "backlog";
        return true;
      case "reopen":
        if (status === "abandoned") task.status = task.hasBranch ? "blocked" : "backlog";
        return status !== "complete";
      case "accept":
        if (!isResting) return status === "complete";
        (task.parent ? this.tasks[task.parent].work : this.landed).push(...task.work);
        return this.end(task, "complete");
      case "close":
      case "reject":
        return this.isOpen(code) ? this.end(task, "abandoned") : status === "abandoned";
      case "sync":
        return isResting;
    }
    if (!this.isOpen(code)) return false;
    switch (action) {
      case "start":
        return status === "backlog" ? this.enqueue(task) : isActive;
      case "comment":
        task.unread ??= "text";
        return true;
      case "unblock":
        task.unread = "feedback";
        return isActive || this.enqueue(task);
      case "resume":
        return isActive || ((status !== "blocked" || task.unread !== undefined) && this.enqueue(task));
      case "redo": {
        const heirs = this.childrenOf(task).filter((child) => this.isOpen(child.code));
        if (heirs.some((child) => child.hasBranch || child.status === "queued")) return false;
        // It is stopped first.
        if (isActive) task.status = task.hasBranch ? "interrupted" : "backlog";
        Object.assign(task, { work: [], hasBranch: false, unread: task.unread ?? "text" });
        return this.enqueue(task);
      }
    }
  }

  private childrenOf({ code }: Task) {
    return Object.values(this.tasks).filter(({ parent, status }) => parent === code && status !== "complete");
  }

  private end(task: Task, status: Status) {
    for (const child of this.childrenOf(task)) child.parent = task.parent;
    task.status = status;
    return true;
  }

  /** The task, and those above it that get their branch when it does. */
  private startingWith(task: Task): Task[] {
    const parent = this.tasks[task.parent];
    return parent && !task.hasBranch && !parent.hasBranch ? [task, ...this.startingWith(parent)] : [task];
  }

  private enqueue(task: Task) {
    for (const each of task.status === "interrupted" ? this.startingWith(task) : [])
      if (this.tasks[each.after]?.status === "abandoned") each.after = undefined;
    task.status = "queued";
    this.queue = [...this.queue.filter((code) => code !== task.code), task.code];
    return true;
  }

  private schedule(step: number) {
    const files = [];
    for (const task of this.queue.map((code) => this.tasks[code]).filter(({ status }) => status === "queued")) {
      const starting = this.startingWith(task);
      const first = starting
        .map(({ after }) => this.tasks[after])
        .find((other) => other && other.status !== "complete");
      if (first?.status === "abandoned") task.status = "interrupted";
      if (first || Object.values(this.tasks).filter(({ status }) => status === "working").length === this.slots)
        continue;
      for (const each of starting) each.hasBranch = true;
      Object.assign(task, { status: "working", unread: undefined });
      task.work.push(`${task.code}-${step}`);
      files.push(`${task.code}-${step}`);
    }
    return files;
  }
}
