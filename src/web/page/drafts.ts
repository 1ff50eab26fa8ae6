import { type Signal, signal } from "@preact/signals";
import { call } from "./connection.ts";

const SAVE_AFTER_MS = 500;

const drafts = new Map<string, Signal<unknown>>();

/** Typed text that is kept: in this browser at every key, for all its tabs, and by the daemon soon after. */
export function draftOf<T>(name: string, empty: T): Signal<T> {
  const known = drafts.get(name);
  if (known) return known as Signal<T>;
  const key = `draft:${name}`;
  let saved = localStorage.getItem(key);
  const draft = signal<T>(saved === null ? empty : JSON.parse(saved));
  drafts.set(name, draft);

  const adopt = (json: string | null): void => {
    if (json === null) return;
    saved = json;
    draft.value = JSON.parse(json);
  };
  window.addEventListener("storage", (event) => event.key === key && adopt(event.newValue));
  if (saved === null) {
    call("loadDraft", { name }).then(
      (json) => saved === null && adopt(json),
      () => {},
    );
  }

  let timer: Timer | undefined;
  draft.subscribe((value) => {
    const [json, nothing] = [JSON.stringify(value), JSON.stringify(empty)];
    if (json === (saved ?? nothing)) return;
    saved = json;
    clearTimeout(timer);
    // If the daemon is away, the page says so already, and the browser has the text.
    const save = (): unknown => call("saveDraft", { name, json: json === nothing ? null : json }).catch(() => {});
    timer = setTimeout(save, json === nothing ? 0 : SAVE_AFTER_MS);
    try {
      localStorage.setItem(key, json);
    } catch {
      // The storage is full. An older text must not hide the daemon's copy.
      localStorage.removeItem(key);
    }
  });
  return draft;
}
