import type { ComponentChildren, VNode } from "preact";
import { count } from "../../common/text.ts";
import type { Compared } from "../../operations/compare.ts";
import type { TaskView } from "../../operations/views.ts";
import { isFinished } from "../../store/status.ts";
import { call } from "./connection.ts";
import { compact, costText, span } from "./format.ts";
import { useAction, useCall } from "./hooks.ts";
import { Size, StatusBadge, Verdict } from "./parts/badges.tsx";
import { Markdown } from "./parts/markdown.tsx";
import { Problem } from "./parts/notices.tsx";
import { link } from "./route.ts";
import { attemptsOf } from "./tasks.ts";

const FILES_SHOWN = 12;

const ASPECTS: Record<string, (attempt: Compared) => ComponentChildren> = {
  State: (attempt) => <StatusBadge task={attempt} />,
  Agent: ({ agent, model }) => (model ? `${agent} · ${model}` : agent),
  Checks: ({ checks }) =>
    checks.length
      ? checks.map((check) => (
          <p key={check.name}>
            <Verdict {...check} />
          </p>
        ))
      : "None",
  Time: ({ spending }) => `${span(spending.durationMs)} in ${count(spending.turns, "turn")}`,
  Tokens: ({ spending: { turns, unmeteredTurns, inputTokens, outputTokens } }) =>
    unmeteredTurns === turns ? "Unknown" : compact(inputTokens + outputTokens),
  Cost: ({ spending }) => costText(spending),
  Changes: ({ id, files, ...size }) => (
    <div class="stack">
      <p class="bar">
        <a href={link("task", id, "changes")}>Review {count(files.length, "file")}</a> <Size {...size} />
      </p>
      {files.slice(0, FILES_SHOWN).map(({ path }) => (
        <span key={path} class="mono soft clip" title={path}>
          {path}
        </span>
      ))}
      {files.length > FILES_SHOWN && <span class="soft">and {count(files.length - FILES_SHOWN, "more file")}</span>}
    </div>
  ),
  Reply: ({ reply }) => reply && <Markdown text={reply} />,
};

/** A set of attempts at one task, side by side. */
export function Compare({ task }: { task: TaskView }): VNode {
  const set = attemptsOf(task);
  const { value: attempts, error } = useCall("compare", { tasks: [task.id] }, set.map(({ status }) => status).join());
  const action = useAction();
  const winner = set.find(({ status }) => status === "complete");
  const open = set.filter(({ status }) => !isFinished(status));
  const closeOthers = (): Promise<unknown> =>
    Promise.all(open.map(({ id }) => call("close", { task: id, reason: `${winner?.code} was accepted` })));
  return (
    <main class="scroll">
      <div class="column page">
        <div class="bar wrap">
          <h1 class="grow">{task.goal}</h1>
          {winner && open.length > 0 && (
            <button type="button" class="primary" disabled={action.isBusy} onClick={() => action.run(closeOthers)}>
              Close {count(open.length, "other attempt")}
            </button>
          )}
        </div>
        <Problem error={error ?? action.error} />
        {attempts && (
          <div class="card sideways">
            <table class="sheet attempts" style={{ minWidth: `${attempts.length * 190 + 96}px` }}>
              <thead>
                <tr>
                  <td />
                  {attempts.map(({ id, code }) => (
                    <th key={id}>
                      <a class="code-name" href={link("task", id)}>
                        {code}
                      </a>
                    </th>
                  ))}
                </tr>
              </thead>
              <tbody>
                {Object.entries(ASPECTS).map(([name, draw]) => (
                  <tr key={name}>
                    <th>{name}</th>
                    {attempts.map((attempt) => (
                      <td key={attempt.id}>{draw(attempt)}</td>
                    ))}
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        )}
      </div>
    </main>
  );
}
