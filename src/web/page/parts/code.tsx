import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count } from "../../../common/text.ts";
import { uncolored } from "../format.ts";
import { highlight, type Piece } from "./highlight.ts";

const SHOWN_AT_FIRST = 20_000;

/** Characters that take no room, or that reorder their neighbours, and so can make code read as other code. */
const INVISIBLE = /([^\P{Cc}\t\n]|[\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}])/u;

/** Text in which every character can be seen. */
export function revealed(text: string): ComponentChildren {
  return text.split(INVISIBLE).map((part, index) =>
    index % 2 ? (
      <span key={index} class="invisible">
        {part === "\r" ? "CR" : `U+${part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`}
      </span>
    ) : (
      part
    ),
  );
}

export function colored(pieces: Piece[]): ComponentChildren {
  return pieces.map(({ text, color }, index) =>
    color ? (
      <span key={index} class={color}>
        {revealed(text)}
      </span>
    ) : (
      revealed(text)
    ),
  );
}

export function CodeBlock({ text, language }: { text: string; language: string }): VNode {
  const lines = useMemo(() => highlight(text.split(/\r?\n/), language), [text, language]);
  return <pre class="output">{lines.map((pieces, index) => [index > 0 && "\n", colored(pieces)])}</pre>;
}

/** What a program printed. Of a long text, the end shows first. */
export function Output({ text }: { text: string }): VNode {
  const [shown, setShown] = useState(SHOWN_AT_FIRST);
  return (
    <div class="output from-end">
      <pre>
        {text.length > shown && (
          <button type="button" class="link" onClick={() => setShown(shown * 10)}>
            Show more of the {count(text.length - shown, "earlier character")}
          </button>
        )}
        {uncolored(text.slice(-shown)).trimEnd()}
      </pre>
    </div>
  );
}
