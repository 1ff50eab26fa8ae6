import { Bot, GitCommitHorizontal, Info, User, Users } from "lucide-preact";
import type { VNode } from "preact";
import { count, firstLine } from "../../../common/text.ts";
import type { TurnView } from "../../../operations/views.ts";
import type { CheckResult } from "../../../store/turns.ts";
import { capitalized, compact, dollars, shortId, span } from "../format.ts";
import { useCall } from "../hooks.ts";
import { Ago, Verdict } from "../parts/badges.tsx";
import { Output } from "../parts/code.tsx";
import { Fold } from "../parts/controls.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Problem, Sentence } from "../parts/notices.tsx";
import { link } from "../route.ts";
import { LiveSteps, PastSteps } from "./steps.tsx";

const COMMITS_SHOWN = 20;

function Check({ name, command, status, exitCode, output, durationMs }: CheckResult): VNode {
  const summary = (
    <>
      <Verdict name={name} status={status} />
      <span class="clip mono grow">{command}</span>
      <span class="nowrap">
        {exitCode ? `exit ${exitCode} · ` : ""}
        {span(durationMs)}
      </span>
    </>
  );
  return (
    <Fold summary={summary} startsOpen={status !== "passed"}>
      <Output text={output.trim() ? output : "(no output)"} />
    </Fold>
  );
}

function Results({ task, turn }: { task: string; turn: TurnView }): VNode | null {
  const { commits, checks, number } = turn;
  if (commits.length + checks.length === 0) return null;
  return (
    <footer>
      {commits.slice(0, COMMITS_SHOWN).map(({ sha, subject }) => (
        <a key={sha} class="bar commit" href={link("task", task, "changes", `${number ?? ""}`)}>
          <GitCommitHorizontal />
          <span class="clip grow">{subject}</span>
          <span class="mono">{shortId(sha)}</span>
        </a>
      ))}
      {commits.length > COMMITS_SHOWN && <p>and {count(commits.length - COMMITS_SHOWN, "more commit")}</p>}
      {checks.map((check) => (
        <Check key={check.name} {...check} />
      ))}
    </footer>
  );
}

function AgentTurn({ task, turn }: { task: string; turn: TurnView }): VNode {
  const { id, kind, number, agent, text, outcome, usage, createdAt, endedAt } = turn;
  const isLive = outcome === "running" && kind === "turn";
  const facts = [
    endedAt !== null && span(endedAt - createdAt),
    usage && `${compact(usage.inputTokens + usage.outputTokens)} tokens`,
    typeof usage?.costUsd === "number" && dollars(usage.costUsd),
  ];
  return (
    <article class={isLive ? "entry live" : "entry"}>
      <span class="avatar agent">{kind === "pairing" ? <Users /> : <Bot />}</span>
      <header class="bar soft wrap">
        <b>{agent}</b>
        <span>
          {capitalized(kind)} {number}
        </span>
        {outcome && outcome !== "done" && (
          <span class={`badge ${outcome === "running" ? "blue" : outcome === "stopped" ? "gray" : "red"}`}>
            {capitalized(outcome)}
          </span>
        )}
        <span class="grow" />
        <span class="wide-only">{facts.map((fact) => fact && `${fact} · `)}</span>
        <Ago at={endedAt ?? createdAt} />
      </header>
      <div class="card">
        {isLive && <LiveSteps task={task} turn={id} />}
        {!isLive && kind === "turn" && (
          <Fold class="work" summary="Steps and tool calls">
            <PastSteps turn={id} reply={text} />
          </Fold>
        )}
        {text && <Markdown text={text} />}
        <Results task={task} turn={turn} />
      </div>
    </article>
  );
}

/** One entry of a task's history. */
export function Entry({ task, turn }: { task: string; turn: TurnView }): VNode {
  const { role, kind, text, agent, pending, createdAt } = turn;
  if (kind === "turn" || kind === "pairing") return <AgentTurn task={task} turn={turn} />;
  if (kind === "notice") {
    const summary = (
      <>
        <span class="clip grow">
          {pending ? "The agent will be told" : "The agent was told"}: {firstLine(text).replaceAll("`", "")}
        </span>
        <span class="nowrap">
          <Ago at={createdAt} />
        </span>
      </>
    );
    return (
      <Fold summary={summary}>
        <Output text={text} />
      </Fold>
    );
  }
  if (kind === "note") {
    return (
      <article class="entry note">
        <span class="avatar">
          <Info />
        </span>
        <header class="bar soft">
          <span class="grow verbatim">
            <Sentence text={text} />
          </span>
          <Ago at={createdAt} />
        </header>
        {turn.checks.length > 0 && (
          <div class="card">
            <Results task={task} turn={turn} />
          </div>
        )}
      </article>
    );
  }
  return (
    <article class="entry message">
      <span class="avatar">{role === "system" ? <Info /> : <User />}</span>
      <header class="bar soft">
        <b>{role === "system" ? "lazy" : (agent ?? "You")}</b>
        <span class="grow">
          {capitalized(kind)}
          {pending && " · not read yet"}
        </span>
        <Ago at={createdAt} />
      </header>
      <div class="card">
        <Markdown text={text} />
      </div>
    </article>
  );
}

/** A session that was captured after a pairing. */
export function Transcript({ conversation }: { conversation: number }): VNode {
  const { value, error } = useCall("conversation", { id: conversation });
  return (
    <div class="steps">
      <Problem error={error} />
      {value?.entries.map(({ role, text }, index) =>
        role === "tool" ? (
          <Fold key={index} class="tool" summary={<span class="clip mono">{text.slice(0, 300)}</span>}>
            <Output text={text} />
          </Fold>
        ) : (
          <div key={index}>
            <b>{role === "human" ? "You" : "Agent"}</b>
            <Markdown text={text} />
          </div>
        ),
      )}
    </div>
  );
}
