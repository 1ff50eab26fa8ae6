import { Bell, BellOff, Keyboard, Moon, Plus, Sun } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Board } from "./board/board.tsx";
import { NewTask } from "./board/new-task.tsx";
import { Compare } from "./compare.tsx";
import { connection } from "./connection.ts";
import { useCall, useKeys } from "./hooks.ts";
import { IconButton } from "./parts/controls.tsx";
import { Empty, Problem, Toasts, toast } from "./parts/notices.tsx";
import { isDark, toggleTheme, wantsNotifications } from "./preferences.ts";
import { go, link, route } from "./route.ts";
import { Captured, Search } from "./search.tsx";
import { Shortcuts } from "./shortcuts.tsx";
import { TaskPage } from "./task/task-page.tsx";
import { findTask, hasAllTasks, tasks, tasksError, waitingCount } from "./tasks.ts";
import { Usage } from "./usage.tsx";

async function toggleNotifications(): Promise<void> {
  const isAllowed = !wantsNotifications.value && (await Notification.requestPermission()) === "granted";
  if (!isAllowed && !wantsNotifications.value) toast("Your browser blocks notifications from this page.");
  wantsNotifications.value = isAllowed;
}

function Page({ onCreate }: { onCreate(): void }): VNode | null {
  const [page, name = "", ...rest] = route.value;
  if (!tasks.value) return null;
  if (page === "search") return <Search query={name} />;
  if (page === "usage") return <Usage />;
  if (page === "conversation") return <Captured id={Number(name)} />;
  if (page !== "task" && page !== "compare") return <Board onCreate={onCreate} />;
  const task = findTask(name);
  if (task && page === "compare") return <Compare task={task} />;
  if (task) return <TaskPage key={task.id} task={task} place={rest} />;
  return hasAllTasks.value ? <Empty title="There is no such task">The board lists all of them.</Empty> : null;
}

export function App(): VNode {
  const [dialog, setDialog] = useState<"new" | "keys" | null>(null);
  const project = useCall("overview", {}).value;
  const waiting = waitingCount.value;
  const [page] = route.value;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${project ? `${project.name} · ` : ""}lazy`;
  }, [waiting, project]);
  useKeys({
    n: () => setDialog("new"),
    "?": () => setDialog("keys"),
    b: () => go(),
    "/": () => go("search"),
    t: toggleTheme,
  });

  if (connection.value === "signed-out") {
    return (
      <Empty title="Sign in from your terminal">
        Run <code>lazy dashboard</code> in your project. Each link that it gives signs in once.
      </Empty>
    );
  }
  return (
    <>
      <header class="top">
        <a class="brand" href={link()}>
          <img src="/icon.svg" alt="lazy" />
          <span class="clip wide-only">{project?.name}</span>
        </a>
        <nav>
          <a href={link()} aria-current={page === "" && "page"}>
            Tasks {waiting > 0 && <span class="count attention">{waiting.toLocaleString("en-US")}</span>}
          </a>
          <a href={link("search")} aria-current={page === "search" && "page"}>
            Search
          </a>
          <a href={link("usage")} aria-current={page === "usage" && "page"}>
            Usage
          </a>
        </nav>
        <span class="grow" />
        {"Notification" in window && (
          <IconButton
            icon={wantsNotifications.value ? Bell : BellOff}
            label={wantsNotifications.value ? "Turn notifications off" : "Notify me when a task needs me"}
            onClick={toggleNotifications}
          />
        )}
        <IconButton icon={isDark() ? Sun : Moon} label="Switch theme" onClick={toggleTheme} />
        <span class="wide-only">
          <IconButton icon={Keyboard} label="Keyboard shortcuts" onClick={() => setDialog("keys")} />
        </span>
        <button type="button" aria-label="New task" onClick={() => setDialog("new")}>
          <Plus /> <span class="wide-only">New task</span>
        </button>
      </header>
      {connection.value === "lost" ? (
        <p class="offline" role="alert">
          The daemon has stopped or restarted, so this page is out of date. Run <code>lazy dashboard</code> for a new
          link.
        </p>
      ) : (
        <Problem error={tasksError.value} />
      )}
      <Page onCreate={() => setDialog("new")} />
      {dialog === "new" && <NewTask agents={project?.agents ?? []} onClose={() => setDialog(null)} />}
      {dialog === "keys" && <Shortcuts onClose={() => setDialog(null)} />}
      <Toasts />
    </>
  );
}
