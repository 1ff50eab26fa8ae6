import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Hit } from "../../store/search.ts";
import { useCall, useKeys } from "./hooks.ts";
import { Ago, StatusIcon } from "./parts/badges.tsx";
import { Empty, Problem } from "./parts/notices.tsx";
import { link, replace } from "./route.ts";
import { Transcript } from "./task/entries.tsx";

const MAX_HITS = 100;
const TYPING_PAUSE_MS = 120;

function withMarks({ snippet, highlights }: Hit): ComponentChildren {
  const marks = highlights.map(([start, end], index) => [
    snippet.slice(highlights[index - 1]?.[1] ?? 0, start),
    <mark key={start}>{snippet.slice(start, end)}</mark>,
  ]);
  return [marks, snippet.slice(highlights.at(-1)?.[1] ?? 0)];
}

function Result({ hit }: { hit: Hit }): VNode {
  const { taskId, task, goal, status, kind, conversation, at } = hit;
  const href = conversation === null ? link("task", taskId ?? "") : link("conversation", `${conversation}`);
  return (
    <a class="hit plain" href={href}>
      <span class="bar">
        {status && <StatusIcon task={{ status, questions: [] }} />}
        <b class="clip">{goal ?? "A conversation with no task"}</b>
        <span class="code-name soft clip wide-only">{task}</span>
        <span class="grow" />
        <span class="soft nowrap">
          {kind} · <Ago at={at} />
        </span>
      </span>
      <span class="soft">{withMarks(hit)}</span>
    </a>
  );
}

export function Search({ query }: { query: string }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState(query);
  const { value: hits, error } = useCall("search", query.trim() ? { query, limit: MAX_HITS } : null);
  useLayoutEffect(() => input.current?.focus(), []);
  useKeys({ "/": () => input.current?.select() });
  useEffect(() => {
    const timer = setTimeout(
      () => location.hash.startsWith(link("search")) && replace("search", typed),
      TYPING_PAUSE_MS,
    );
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <main class="scroll">
      <div class="column page">
        <input
          ref={input}
          class="query"
          type="search"
          aria-label="Search"
          placeholder="Search goals, prompts, replies, commits and conversations"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Problem error={error} />
        {!query.trim() && (
          <Empty title="Search the project's history">
            Try <code>"a phrase"</code>, <code>retr*</code>, <code>status:blocked</code>, <code>in:commit</code> or{" "}
            <code>after:3d</code>.
          </Empty>
        )}
        {hits?.length === 0 && <Empty title="Nothing matches">End a word with * to find all that start with it.</Empty>}
        <div>
          {hits?.map((hit, index) => (
            <Result key={index} hit={hit} />
          ))}
        </div>
        {hits?.length === MAX_HITS && (
          <p class="soft">These are the best {MAX_HITS}. More words or a filter find others.</p>
        )}
      </div>
    </main>
  );
}

export function Captured({ id }: { id: number }): VNode {
  return (
    <main class="scroll">
      <div class="column page">
        <h1>Conversation {id}</h1>
        <Transcript conversation={id} />
      </div>
    </main>
  );
}
