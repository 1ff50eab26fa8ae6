import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ErrorData, errorData } from "../../common/errors.ts";
import type { CallInput, CallName, CallOutput } from "../offered.ts";
import { call, connection } from "./connection.ts";

export interface Answer<T> {
  value?: T;
  error?: ErrorData;
  /** The version for which it was asked. */
  version?: unknown;
}

/** Asks the daemon, unless `input` is null. A new `version` asks again, and the old answer stays meanwhile. */
export function useCall<Name extends CallName>(
  name: Name,
  input: CallInput<Name> | null,
  version?: unknown,
): Answer<CallOutput<Name>> {
  const question = JSON.stringify(input);
  const [answer, setAnswer] = useState<Answer<CallOutput<Name>> & { question?: string }>({});
  const isOpen = connection.value === "open";
  useEffect(() => {
    if (input === null || !isOpen) return;
    const aborter = new AbortController();
    call(name, input, { signal: aborter.signal }).then(
      (value) => setAnswer({ question, version, value }),
      (error) => connection.value === "open" && setAnswer({ question, error: errorData(error) }),
    );
    return () => aborter.abort();
  }, [name, question, version, isOpen]);
  return answer.question === question ? answer : {};
}

/** Follows `value`, but changes no more often than every `ms`. */
export function usePaced<T>(value: T, ms: number): T {
  const [paced, setPaced] = useState({ value, at: 0 });
  useEffect(() => {
    if (value === paced.value) return;
    const timer = setTimeout(() => setPaced({ value, at: Date.now() }), Math.max(0, paced.at + ms - Date.now()));
    return () => clearTimeout(timer);
  }, [value, paced, ms]);
  return paced.value;
}

export interface Action {
  isBusy: boolean;
  error?: ErrorData;
  /** Does nothing while earlier work is under way, so that a double click acts once. */
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const running = useRef(false);
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (running.current) return;
    running.current = true;
    setState({ isBusy: true });
    const error = await work().then(() => undefined, errorData);
    running.current = false;
    setState({ isBusy: false, error });
  };
  return { ...state, run };
}

/** Single-key shortcuts, which rest while the person types or a dialog is open. */
export function useKeys(keys: Record<string, (() => unknown) | false | undefined>): void {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const target = event.target as HTMLElement;
      const isTyping = target.matches("textarea, select, input:not([type=checkbox])");
      if (document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
      if (isTyping && event.key === "Escape") target.blur();
      const action = latest.current[event.key];
      if (!action || isTyping || (event.key === "Enter" && target.matches("a, button, summary"))) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
