import { signal } from "@preact/signals";
import { CircleAlert } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import type { ErrorData } from "../../../common/errors.ts";
import { uncolored } from "../format.ts";

const TOAST_MS = 5000;

/** One of lazy's own messages, in which commands stand between backticks. */
export function Sentence({ text }: { text: string }): VNode {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function Problem({ error, children }: { error?: ErrorData; children?: ComponentChildren }): VNode | null {
  if (!error) return null;
  return (
    <div class="callout red" role="alert">
      <CircleAlert />
      <div class="stack grow">
        <strong>
          <Sentence text={error.message} />
        </strong>
        {error.details?.length ? <pre class="output">{uncolored(error.details.join("\n"))}</pre> : null}
        {children ||
          (error.hint && (
            <p>
              <Sentence text={error.hint} />
            </p>
          ))}
      </div>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <div>{children}</div>
    </div>
  );
}

const toasted = signal("");
let timer: Timer | undefined;

export function toast(text: string): void {
  toasted.value = text;
  clearTimeout(timer);
  timer = setTimeout(() => (toasted.value = ""), TOAST_MS);
}

export function Toasts(): VNode {
  return <output class="toast">{toasted.value}</output>;
}
