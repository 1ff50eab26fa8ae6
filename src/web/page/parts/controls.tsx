import { ChevronRight, type LucideIcon, X } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export function IconButton({
  icon: Icon,
  label,
  onClick,
}: {
  icon: LucideIcon;
  label: string;
  onClick(): void;
}): VNode {
  return (
    <button type="button" class="quiet icon" aria-label={label} title={label} onClick={onClick}>
      <Icon />
    </button>
  );
}

export function Dialog(props: { title: string; onClose(): void; children: ComponentChildren }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={props.title} onClose={props.onClose}>
      <h2>{props.title}</h2>
      {props.children}
      <IconButton icon={X} label="Close" onClick={props.onClose} />
    </dialog>
  );
}

/** A form that Ctrl+Enter or Cmd+Enter submits from any of its fields. */
export function Form(props: { class?: string; onSubmit(): void; children: ComponentChildren }): VNode {
  const submit = (event: Event): void => {
    event.preventDefault();
    props.onSubmit();
  };
  const onKey = (event: KeyboardEvent): unknown =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event);
  return (
    <form class={`stack ${props.class ?? ""}`} onSubmit={submit} onKeyDown={onKey}>
      {props.children}
    </form>
  );
}

interface TextBoxProps {
  label: string;
  placeholder?: string;
  value: string;
  takesFocus?: boolean;
  onInput(text: string): void;
}

export function TextBox({ label, placeholder = label, value, takesFocus, onInput }: TextBoxProps): VNode {
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (takesFocus) box.current?.focus();
  }, [takesFocus]);
  return (
    <textarea
      ref={box}
      aria-label={label}
      placeholder={placeholder}
      value={value}
      onInput={(event) => onInput(event.currentTarget.value)}
    />
  );
}

export function Checkbox(props: {
  checked: boolean;
  onChange(checked: boolean): void;
  children: ComponentChildren;
}): VNode {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      {props.children}
    </label>
  );
}

/** One of a few choices, all in sight. */
export function Choice<T>(props: { options: [T, string][]; value: T; onChange(value: T): void }): VNode {
  return (
    <div class="choice">
      {props.options.map(([value, label]) => (
        <button type="button" key={label} aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {label}
        </button>
      ))}
    </div>
  );
}

interface FoldProps {
  summary: ComponentChildren;
  class?: string;
  startsOpen?: boolean;
  children: ComponentChildren;
}

/** Its content is neither drawn nor fetched until it is opened. */
export function Fold({ summary, startsOpen = false, children, ...props }: FoldProps): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details class={`fold ${props.class ?? ""}`} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight class="chevron" />
        {summary}
      </summary>
      {isOpen && children}
    </details>
  );
}
