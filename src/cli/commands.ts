import type { CommandGroup } from "./command.ts";

/** Every command, as `lazy --help` lists them. */
export const GROUPS: Record<string, CommandGroup> = {
  "Hand out work": {
    run: async () => (await import("./commands/run.ts")).run,
    builder: async () => (await import("./commands/builder.ts")).builder,
    create: async () => (await import("./commands/create.ts")).create,
    start: async () => (await import("./commands/start.ts")).start,
  },
  "Follow it": {
    list: async () => (await import("./commands/list.ts")).list,
    blocked: async () => (await import("./commands/list.ts")).blocked,
    show: async () => (await import("./commands/show.ts")).show,
    diff: async () => (await import("./commands/diff.ts")).diff,
    watch: async () => (await import("./commands/watch.ts")).watch,
    search: async () => (await import("./commands/search.ts")).search,
    wait: async () => (await import("./commands/wait.ts")).wait,
    stats: async () => (await import("./commands/stats.ts")).stats,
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
    pair: async () => (await import("./commands/pair.ts")).pair,
    "pair-tools": async () => (await import("./commands/pair.ts")).pairTools,
    shell: async () => (await import("./commands/shell.ts")).shell,
    path: async () => (await import("./commands/path.ts")).path,
    forward: async () => (await import("./commands/forward.ts")).forward,
  },
  "Finish it": {
    review: async () => (await import("./commands/review.ts")).review,
    dashboard: async () => (await import("./commands/dashboard.ts")).dashboard,
    compare: async () => (await import("./commands/compare.ts")).compare,
    accept: async () => (await import("./commands/accept.ts")).accept,
    submit: async () => (await import("./commands/submit.ts")).submit,
    reject: async () => (await import("./commands/abandon.ts")).reject,
    close: async () => (await import("./commands/abandon.ts")).close,
    reopen: async () => (await import("./commands/abandon.ts")).reopen,
  },
  Upkeep: {
    init: async () => (await import("./commands/init.ts")).init,
    doctor: async () => (await import("./commands/doctor.ts")).doctor,
    auth: async () => (await import("./commands/auth.ts")).auth,
    env: async () => (await import("./commands/env.ts")).env,
    trust: async () => (await import("./commands/trust.ts")).trust,
    daemon: async () => (await import("./commands/daemon.ts")).daemon,
    completion: async () => (await import("./commands/completion.ts")).completion,
    mcp: async () => (await import("./commands/mcp.ts")).mcp,
    upgrade: async () => (await import("./commands/upgrade.ts")).upgrade,
    system: async () => (await import("./commands/system.ts")).system,
  },
};

export const COMMANDS: CommandGroup = Object.assign({}, ...Object.values(GROUPS));
