import { effect, type Signal, signal } from "@preact/signals";

/** A signal that outlives a reload. */
export function stored<T>(key: string, initial: T): Signal<T> {
  const value = signal<T>(JSON.parse(localStorage.getItem(key) ?? "null") ?? initial);
  value.subscribe((now) =>
    now === initial ? localStorage.removeItem(key) : localStorage.setItem(key, JSON.stringify(now)),
  );
  return value;
}

function matches(query: string): Signal<boolean> {
  const media = matchMedia(query);
  const value = signal(media.matches);
  media.addEventListener("change", () => (value.value = media.matches));
  return value;
}

const prefersDark = matches("(prefers-color-scheme: dark)");
const wantsDark = stored<boolean | null>("dark", null);

export const isNarrow: Signal<boolean> = matches("(max-width: 800px)");
export const wantsSplit: Signal<boolean> = stored("split", false);
export const wantsNotifications: Signal<boolean> = stored("notify", false);

export const isDark = (): boolean => wantsDark.value ?? prefersDark.value;

/** Coming back to the system's theme follows the system again. */
export function toggleTheme(): void {
  wantsDark.value = isDark() === prefersDark.value ? !isDark() : null;
}

effect(() => {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
});
