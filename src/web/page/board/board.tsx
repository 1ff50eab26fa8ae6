import { signal } from "@preact/signals";
import { CornerDownRight } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { firstLine } from "../../../common/text.ts";
import type { TaskView } from "../../../operations/views.ts";
import { isFinished } from "../../../store/status.ts";
import { dollars } from "../format.ts";
import { useKeys } from "../hooks.ts";
import { Ago, Size, StatusIcon, Verdict } from "../parts/badges.tsx";
import { Empty } from "../parts/notices.tsx";
import { VirtualList } from "../parts/virtual-list.tsx";
import { go, link } from "../route.ts";
import { hasAllTasks, tasks } from "../tasks.ts";
import { boardRows, matching, type TaskRow } from "./rows.ts";

const ROW_HEIGHT = 58;

/** Both outlast a visit to a task, so that the board is as it was left. */
const filter = signal("");
const selected = signal("");

/** The one line that says most about a task now. */
function Headline({ task }: { task: TaskView }): VNode {
  const { status, questions, reason, progress, standing, target } = task;
  const isOpen = !isFinished(status);
  if (isOpen && questions[0]) return <span class="clip violet tone">{firstLine(questions[0])}</span>;
  if (reason) return <span class={status === "interrupted" ? "clip red tone" : "clip"}>{firstLine(reason)}</span>;
  if (isOpen && standing?.conflicts) return <span class="clip amber tone">Conflicts with {target}</span>;
  return <span class="clip">{status === "complete" ? `Accepted into ${target}` : progress}</span>;
}

function TaskLine({ task, depth }: TaskRow): VNode {
  const { id, code, goal, standing, costUsd, status } = task;
  return (
    <a
      class={`task-row ${status}`}
      href={link("task", id)}
      aria-current={id === selected.value}
      onClick={() => (selected.value = id)}
    >
      {depth > 0 && <CornerDownRight class="branch" style={{ marginLeft: `${Math.min(depth - 1, 4) * 28}px` }} />}
      <StatusIcon task={task} />
      <span class="grow">
        <span class="goal clip">{goal}</span>
        <span class="bar soft">
          <span class="code-name">{code}</span>
          <Headline task={task} />
          {task.verdict !== "passed" && (
            <span class="narrow-only">
              <Verdict status={task.verdict} />
            </span>
          )}
        </span>
      </span>
      <span class="cell verdict wide-only">
        <Verdict status={task.verdict} />
      </span>
      <span class="cell diff-size wide-only">{standing && standing.files > 0 && <Size {...standing} />}</span>
      <span class="cell agent wide-only clip">{task.agent}</span>
      <span class="cell cost wide-only">{costUsd !== null && dollars(costUsd)}</span>
      <span class="cell">
        <Ago at={isFinished(status) ? task.updatedAt : (task.lastOutputAt ?? task.createdAt)} />
      </span>
    </a>
  );
}

export function Board({ onCreate }: { onCreate(): void }): VNode | null {
  const all = tasks.value;
  const input = useRef<HTMLInputElement>(null);
  const rows = useMemo(() => boardRows(matching([...(all?.values() ?? [])], filter.value)), [all, filter.value]);
  const cursor = rows.findIndex((row) => "task" in row && row.task.id === selected.value);
  const move = (step: number): void => {
    const next = [rows[cursor + step], rows[cursor + 2 * step]].find((row) => row && "task" in row);
    if (next) selected.value = (next as TaskRow).task.id;
  };
  useKeys({
    j: () => move(1),
    k: () => move(-1),
    Enter: cursor >= 0 && (() => go("task", selected.value)),
    f: () => input.current?.focus(),
  });

  if (!all?.size) {
    if (!hasAllTasks.value) return null;
    return (
      <Empty title="No tasks yet">
        <p>
          Describe one here, or run <code>lazy run "Fix the flaky test"</code>. It appears as soon as it exists.
        </p>
        <button type="button" class="primary" onClick={onCreate}>
          Create a task
        </button>
      </Empty>
    );
  }
  return (
    <main class="board">
      <div class="column bar heading">
        <h1 class="grow">Tasks</h1>
        <input
          ref={input}
          type="search"
          aria-label="Filter tasks"
          placeholder="Filter"
          value={filter.value}
          onInput={(event) => (filter.value = event.currentTarget.value)}
        />
      </div>
      {rows.length === 0 && <Empty title="No task matches">The filter looks at codes, goals, agents and states.</Empty>}
      <VirtualList class="board-rows" rows={rows} rowHeight={ROW_HEIGHT} cursor={cursor}>
        {(row) =>
          "task" in row ? (
            <TaskLine key={row.task.id} {...row} />
          ) : (
            <h2 key={row.heading}>
              {row.heading} <span class="count">{row.count.toLocaleString("en-US")}</span>
            </h2>
          )
        }
      </VirtualList>
    </main>
  );
}
