import { type Signal, signal } from "@preact/signals";

function current(): string[] {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** The parts of the address after `#/`. */
export const route: Signal<string[]> = signal(current());

addEventListener("hashchange", () => (route.value = current()));

export const link = (...parts: string[]): string => `#/${parts.map(encodeURIComponent).join("/")}`;

export function go(...parts: string[]): void {
  location.hash = link(...parts);
  route.value = current();
}

/** Goes without leaving a step for the Back button. */
export function replace(...parts: string[]): void {
  history.replaceState(null, "", link(...parts));
  route.value = current();
}
