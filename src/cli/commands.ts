import type { CommandGroup } from "./command.ts";

/** Every command, as `lazy --help` lists them. */
export const GROUPS: Record<string, CommandGroup> = {
  "Hand out work": {
    run: async () => (await import("./commands/run.ts")).run,
    create: async () => (await import("./commands/create.ts")).create,
    start: async () => (await import("./commands/start.ts")).start,
  },
  "Follow it": {
    list: async () => (await import("./commands/list.ts")).list,
    blocked: async () => (await import("./commands/list.ts")).blocked,
    show: async () => (await import("./commands/show.ts")).show,
    diff: async () => (await import("./commands/diff.ts")).diff,
    watch: async () => (await import("./commands/watch.ts")).watch,
    wait: async () => (await import("./commands/wait.ts")).wait,
  },
  "Steer it": {
    unblock: async () => (await import("./commands/feedback.ts")).unblock,
    comment: async () => (await import("./commands/feedback.ts")).comment,
    stop: async () => (await import("./commands/steer.ts")).stop,
    resume: async () => (await import("./commands/steer.ts")).resume,
    sync: async () => (await import("./commands/steer.ts")).sync,
    redo: async () => (await import("./commands/steer.ts")).redo,
  },
  "Step in": {
    shell: async () => (await import("./commands/shell.ts")).shell,
    path: async () => (await import("./commands/path.ts")).path,
  },
  "Finish it": {
    accept: async () => (await import("./commands/accept.ts")).accept,
    reject: async () => (await import("./commands/abandon.ts")).reject,
    close: async () => (await import("./commands/abandon.ts")).close,
    reopen: async () => (await import("./commands/abandon.ts")).reopen,
  },
  Upkeep: {
    trust: async () => (await import("./commands/trust.ts")).trust,
    daemon: async () => (await import("./commands/daemon.ts")).daemon,
  },
};

export const COMMANDS: CommandGroup = Object.assign({}, ...Object.values(GROUPS));
