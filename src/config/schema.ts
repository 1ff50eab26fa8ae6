import * as z from "zod";

export const HARNESS_NAMES = ["claude-code", "codex", "pi", "cursor", "command"] as const;
export type HarnessName = (typeof HARNESS_NAMES)[number];

/** A value that becomes a program's argument, so it must never look like an option. */
export const plainName = z.string().regex(/^\w[\w.:/@+[\]-]{0,199}$/, "must be a plain name, without spaces");

const command = z.string().min(1);
const patterns = z.array(z.string().min(1));
const host = z
  .string()
  .regex(
    /^(\*\.)?([\p{L}\p{N}_.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/iu,
    "must be a host, *.suffix or host:port, with no scheme or path",
  );
const whole = z.number().int().nonnegative();
const minutes = z.number().positive().max(10_000);

const profileSchema = z
  .strictObject({
    harness: z.enum(HARNESS_NAMES).describe("The agent program to drive."),
    command: z
      .array(z.string())
      .min(1)
      .optional()
      .describe("For the `command` harness: the program and its arguments."),
    model: plainName.optional().describe("The model, in the harness's own spelling."),
    effort: plainName.optional().describe("The reasoning effort, in the harness's own spelling."),
    version: z
      .string()
      .regex(/^\d[\w.-]*$/, "must be an exact version, such as 2.1.0")
      .optional()
      .describe("Replaces the pinned version of the agent program."),
    endpoint: z
      .url({ protocol: /^https?$/ })
      .optional()
      .describe("The base URL of a local or compatible model."),
    credential: plainName.optional().describe("The credential from `lazy auth set` that goes to the endpoint."),
  })
  .refine((profile) => (profile.harness === "command") === Boolean(profile.command), {
    path: ["command"],
    message: 'goes with harness = "command", which needs it',
  });

/** The one schema of `$LAZY_HOME/config.toml` and `lazy.toml`. */
export const settingsSchema = z.strictObject({
  agent: z
    .strictObject({
      agent_id: plainName.default("claude-code").describe("claude-code, codex, pi, cursor, or a profile's name."),
      model: plainName.optional().describe("The model for that agent, unless its profile names one."),
      effort: plainName.optional().describe("The effort for that agent, unless its profile names one."),
    })
    .prefault({}),
  agents: z.record(plainName, profileSchema).default({}),
  runner: z
    .strictObject({
      type: z
        .enum(["docker", "host-process"])
        .default("docker")
        .describe("Where agents run. `host-process` runs them on your machine, with your rights."),
    })
    .prefault({}),
  docker: z
    .strictObject({
      dockerfile: z.string().min(1).optional().describe("The project's own image, relative to the project root."),
      build_inputs: patterns.default([]).describe("Files whose change rebuilds that image."),
      run_args: z.array(z.string()).default([]).describe("Flags of `docker run` for task containers."),
      build_network: plainName.optional().describe("The network of image builds. Default: the engine's."),
      network: z.enum(["open", "allowlist", "none"]).default("open").describe("What a container can reach."),
      allow_hosts: z.array(host).default([]).describe("With `allowlist`: host names, `*.suffix` or `host:port`."),
    })
    .prefault({}),
  checks: z
    .strictObject({
      setup: command.optional().describe("Runs once in each container, before its first turn."),
      post_turn: command.optional().describe("Runs after each turn; its result is attached to the turn."),
      pre_accept: command.optional().describe("Must pass on the merged result before a task lands."),
      timeout_minutes: minutes.default(30).describe("A check that takes longer has failed."),
    })
    .prefault({}),
  permissions: z
    .strictObject({
      protected: patterns.default([]).describe("Changing an existing match needs `accept --approve-file`."),
    })
    .prefault({}),
  guard: z
    .strictObject({
      allow_nested: patterns.default([]).describe("Where the project's own build makes nested repositories."),
    })
    .prefault({}),
  limits: z
    .strictObject({
      max_concurrent: whole.min(1).default(8).describe("Turns that run at once; further ones queue."),
      silence_minutes: minutes.default(30).describe("A turn with no output for this long is ended."),
      idle_minutes: minutes.default(30).describe("A container with nothing running stops after this long."),
      auto_resumes: whole.default(3).describe("Times in a row that an interrupted turn resumes by itself."),
      resolve_attempts: whole.default(3).describe("Times that `accept --resolve` sends one task back to its agent."),
      max_depth: whole.default(3).describe("Levels of subtasks that agents may create."),
      max_children: whole.default(20).describe("Subtasks that an agent may create under one task."),
      max_unattended_turns: whole.default(20).describe("Turns of one task with no word from a person."),
      budget_usd: z.number().positive().optional().describe("A task that has cost this much is stopped."),
      budget_tokens: whole.min(1).optional().describe("A task that has used this many tokens is stopped."),
    })
    .prefault({}),
});

export type Settings = z.output<typeof settingsSchema>;
export type Profile = z.output<typeof profileSchema>;
