import { count, printable } from "../../common/text.ts";
import type { Report } from "../../doctor/doctor.ts";
import { defineCommand } from "../command.ts";
import type { Paint } from "../output.ts";

const COLORS = { ok: "green", warning: "yellow", error: "red" } as const;

function reportText({ checks, repairs }: Report, paint: Paint): string {
  const width = Math.max(...checks.map(({ name }) => name.length)) + 2;
  const indent = `\n${" ".repeat("warning  ".length + width)}`;
  const lines = checks.map(({ name, status, detail, fix }) => {
    const [heading, ...items] = printable(detail).split("\n");
    const advice = fix ? printable(fix).split("\n").map(paint.cyan) : [];
    const text = [heading, ...items.map((item) => `  ${item}`), ...advice].join(indent);
    return `${paint[COLORS[status]](status.padEnd(7))}  ${name.padEnd(width)}${text}`;
  });
  const tally = (["error", "warning"] as const).flatMap((status) => {
    const amount = checks.filter((check) => check.status === status).length;
    return amount > 0 ? [count(amount, status)] : [];
  });
  const done = repairs.length > 0 ? [...repairs.map(printable), ""] : [];
  return [...done, ...lines, "", `${tally.join(" and ") || "All is well"}.`].join("\n");
}

export const doctor = defineCommand({
  description:
    "Check that lazy can work here, and say what to fix. It changes nothing unless asked, and exits 1 on an error.",
  examples: ["lazy doctor", "lazy doctor --fix", "lazy doctor --probe --json"],
  args: {
    fix: { type: "boolean", description: "Make the repairs that lose nothing" },
    "repair-git-pointers": { type: "boolean", description: "Only put right the git files of tasks' worktrees" },
    probe: { type: "boolean", description: "Also run git, the agent and its tools in a real container" },
  },
  async run(cli, { fix, probe, ...args }) {
    const [{ examine }, { admit }] = await Promise.all([
      import("../../doctor/doctor.ts"),
      import("../../doctor/patient.ts"),
    ]);
    const patient = admit(cli.cwd, cli.env, {
      daemon: async () => (await cli.daemon()).status(),
      call: (name, input) => cli.call(name, input),
      progress: (line) => cli.note(line),
    });
    const repair = fix ? "all" : args["repair-git-pointers"] ? "git-guards" : undefined;
    const report = await examine(patient, { repair, probe });
    cli.result(report, () => reportText(report, cli.paint));
    return Number(!report.ok);
  },
});
