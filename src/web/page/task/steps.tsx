import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { count, firstLine } from "../../../common/text.ts";
import type { WatchItem } from "../../../operations/wait.ts";
import type { TurnEvent } from "../../../store/events.ts";
import { call, connection } from "../connection.ts";
import { useCall } from "../hooks.ts";
import { Output } from "../parts/code.tsx";
import { Fold } from "../parts/controls.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Problem } from "../parts/notices.tsx";

const STEPS_AT_FIRST = 100;

type ToolStep = { type: "tool"; name: string; input: string; result?: { output: string; isError: boolean } };
type Step = ToolStep | { type: "said" | "aside" | "output"; text: string };

/** Puts each tool's result with its call, and joins the pieces of raw output. */
function stepsOf(events: TurnEvent[]): Step[] {
  const steps: Step[] = [];
  const calls = new Map<string, ToolStep>();
  for (const event of events) {
    const last = steps.at(-1);
    if (event.type === "text") steps.push({ type: "said", text: event.text });
    else if (event.type === "output" && last?.type === "output") last.text += event.text;
    else if (event.type === "output") steps.push({ type: "output", text: event.text });
    else if (event.type === "notice" || event.type === "progress" || event.type === "fatal")
      steps.push({ type: "aside", text: event.text });
    else if (event.type === "tool-result") Object.assign(calls.get(event.id) ?? {}, { result: event });
    else if (event.type === "tool-call") {
      const step: ToolStep = { type: "tool", name: event.name, input: event.input };
      calls.set(event.id, step);
      steps.push(step);
    }
  }
  return steps;
}

/** A tool's input as named values. Most are a JSON object, whose strings read better without their escapes. */
function fieldsOf(input: string): [string, string][] {
  try {
    const value: unknown = JSON.parse(input);
    if (typeof value !== "object" || value === null) return [["", input]];
    return Object.entries(value).map(([name, each]) => [name, typeof each === "string" ? each : JSON.stringify(each)]);
  } catch {
    return [["", input]];
  }
}

function ToolCall({ name, input, result }: ToolStep): VNode {
  const fields = fieldsOf(input);
  const [, gist = ""] =
    fields.find(([field]) => /^(command|cmd|file_path|path|pattern)$/.test(field)) ?? fields[0] ?? [];
  const summary = (
    <>
      <b class={result?.isError ? "red tone" : ""}>{name}</b>
      <span class="clip mono">{firstLine(gist.slice(0, 300))}</span>
    </>
  );
  return (
    <Fold class="tool" summary={summary}>
      <Output text={fields.map(([field, value]) => (fields.length > 1 ? `${field}: ${value}` : value)).join("\n")} />
      {result?.output && <Output text={result.output} />}
    </Fold>
  );
}

function Steps({ steps }: { steps: Step[] }): VNode {
  const [shown, setShown] = useState(STEPS_AT_FIRST);
  const first = Math.max(0, steps.length - shown);
  return (
    <div class="steps">
      {first > 0 && (
        <button type="button" class="link" onClick={() => setShown(shown * 5)}>
          Show more of the {count(first, "earlier step")}
        </button>
      )}
      {steps.slice(first).map((step, index) => {
        const key = first + index;
        if (step.type === "tool") return <ToolCall key={key} {...step} />;
        if (step.type === "aside")
          return (
            <p key={key} class="soft">
              {step.text}
            </p>
          );
        return step.type === "said" ? <Markdown key={key} text={step.text} /> : <Output key={key} text={step.text} />;
      })}
    </div>
  );
}

/** How a finished turn got to its reply. */
export function PastSteps({ turn, reply }: { turn: number; reply: string }): VNode | null {
  const { value, error } = useCall("turnEvents", { turn });
  if (!value) return <Problem error={error} />;
  const steps = stepsOf(value).filter((step) => step.type === "tool" || step.text.trim() !== reply.trim());
  return steps.length > 0 ? <Steps steps={steps} /> : <p class="steps soft">Nothing but the reply.</p>;
}

export function LiveSteps({ task, turn }: { task: string; turn: number }): VNode {
  const [events, setEvents] = useState<TurnEvent[]>([]);
  const isOpen = connection.value === "open";
  useEffect(() => {
    if (!isOpen) return;
    const aborter = new AbortController();
    let seen: TurnEvent[] = [];
    const onItem = ({ items, at }: { items: WatchItem[]; at: { turn: number } }): void => {
      if (at.turn !== turn) return;
      seen = seen.concat(items as TurnEvent[]);
      setEvents(seen);
    };
    // The only failure is a lost connection, which the page announces.
    call("watch", { task, after: { turn, event: 0 } }, { signal: aborter.signal, onItem }).catch(() => {});
    return () => aborter.abort();
  }, [task, turn, isOpen]);
  return <Steps steps={stepsOf(events)} />;
}
