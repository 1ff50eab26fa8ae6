import { expect, test } from "bun:test";
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { readStore } from "../../src/store/store.ts";
import { TestProject, until } from "../support/project.ts";
import { type Action, TaskModel } from "../support/task-model.ts";

const CODES = ["a", "b", "c", "d", "e"];
const SLOTS = 2;

/** For a longer search: `STATE_RUNS=50 bun test state-machine`. */
const RUNS = Number(process.env.STATE_RUNS ?? 2);

const WEIGHTS = { finish: 7, start: 4, accept: 3, unblock: 3, reopen: 2, resume: 2, sync: 2 };
const ACTIONS = [...Object.keys(WEIGHTS), "fail", "stop", "close", "reject", "redo", "comment"] as Action[];

const links = fc.tuple(...CODES.map(() => fc.tuple(fc.constantFrom("", "parent", "parent", "after"), fc.nat(9))));
const step = fc.tuple(
  fc.constantFrom(...ACTIONS.flatMap((action) => Array<Action>(WEIGHTS[action] ?? 1).fill(action))),
  fc.nat(99),
);

/** Each turn leaves a file named after the step that started it, and ends with the exit code that it is handed. */
function agentIn(dir: string) {
  const [own, go] = [`$LAZY_TASK-$(cat ${dir}/step)`, `${dir}/go-$LAZY_TASK`];
  const script = `touch ${own}; touch ${dir}/up-${own}; until [ -e ${go} ]; do sleep 0.01; done; code=$(cat ${go}); rm ${go}; exit $code`;
  return `[agents.puppet]\nharness = "command"\ncommand = ${JSON.stringify(["sh", "-c", script])}`;
}

async function play(shape: [string, number][], steps: [Action, number][]) {
  await using p = new TestProject();
  p.configure({ agent: "puppet", config: `${agentIn(p.dir)}\n[limits]\nmax_concurrent = ${SLOTS}` });
  const model = new TaskModel(SLOTS);
  for (const [index, code] of CODES.entries()) {
    const [link, pick] = shape[index];
    const other = link && index > 0 ? CODES[pick % index] : undefined;
    model.create(code, other ? { [link]: other } : {});
    await p.lazy("create", "--goal", code, "--code", code, ...(other ? [`--${link}`, other] : []));
  }
  const store = readStore(p.project);
  using _ = store.db;
  const seen = () => CODES.map((code) => store.tasks.resolve(code)).map(({ status, target }) => `${status} ${target}`);
  const played = [JSON.stringify(shape)];
  for (const [number, [action, pick]] of steps.entries()) {
    // Most steps go to a task that they can change; the rest try refusals.
    const changing = CODES.filter((code) => model.isChangedBy(action, code));
    const among = changing.length > 0 && pick < 80 ? changing : CODES;
    const code = among[pick % among.length];
    const isEnding = action === "finish" || action === "fail";
    if (isEnding && !changing.includes(code)) continue;
    played.push(`${number}: ${action} ${code}`);
    writeFileSync(join(p.dir, "step"), String(number));
    const { isAllowed, files } = model.apply(action, code, number);
    if (isEnding) {
      const turn = store.turns.latest(store.tasks.resolve(code).id);
      writeFileSync(join(p.dir, "exit"), action === "fail" ? "1" : "0");
      renameSync(join(p.dir, "exit"), join(p.dir, `go-${code}`));
      await until("the turn's end", () => store.turns.get(turn.id).endedAt);
    } else {
      const message = action === "unblock" || action === "comment" ? ["-m", `Step ${number}`] : [];
      const { code: exit, stderr } = await p.attempt([action, code, ...message]);
      expect(exit, `${played.join("\n")}\n${stderr}`).toBe(isAllowed ? 0 : 1);
    }
    const isThere = () =>
      Bun.deepEquals(seen(), model.states()) && files.every((file) => existsSync(join(p.dir, `up-${file}`)));
    await until("the model's state", isThere, 30_000).catch(() => {});
    expect(seen(), played.join("\n")).toEqual(model.states());
    if (action === "accept")
      expect(p.git("ls-files").split("\n"), played.join("\n")).toEqual(["README.md", ...model.landed.toSorted()]);
  }
  // Whatever has not landed is still the work of its own task, and of no other.
  for (const code of CODES.filter((each) => model.isOpen(each))) {
    const { files } = await p.json("diff", code, "--stat");
    expect(
      files.map(({ path }) => path),
      `${played.join("\n")}\ndiff ${code}`,
    ).toEqual(model.workOf(code));
  }
}

test(
  "any sequence of commands leaves the states, targets and files that the model predicts",
  async () => {
    const property = fc.asyncProperty(links, fc.array(step, { minLength: 45, maxLength: 45 }), play);
    await fc.assert(property, { seed: 20270102, numRuns: RUNS, endOnFailure: true, unbiased: true });
  },
  RUNS * 180_000,
);
