import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { uncolored } from "../format.ts";
import { CodeBlock, Output } from "./code.tsx";

/** Past these, a text is shown as it is: parsing it could freeze the page. */
const MAX_LENGTH = 60_000;
const MAX_MARKS = 4000;
const MAX_TABLE_CELLS = 50_000;
const MAX_DEPTH = 40;
const TOO_DEEP = new RegExp(`(?:[-+*][ \\t]+|\\d[.)][ \\t]+|> *){${MAX_DEPTH}}`);

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };

const decoded = (text: string): string =>
  text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name) => `${ENTITIES[name]}`);

/** Nothing is fetched until a person clicks, and only web addresses become links. */
function anchor(href: string, label: ComponentChildren): ComponentChildren {
  if (!/^https?:\/\//i.test(href)) return label;
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
}

function element(token: MarkedToken, depth: number): ComponentChildren {
  const inside = (tokens: Token[] = []): ComponentChildren => elements(tokens, depth + 1);
  const row = (tag: string, cells: Tokens.TableCell[]): VNode =>
    h("tr", null, ...cells.map(({ align, tokens }) => h(tag, { style: { textAlign: align } }, inside(tokens))));
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "br":
    case "hr":
      return h(token.type, null);
    case "blockquote":
    case "del":
    case "em":
    case "strong":
      return h(token.type, null, inside(token.tokens));
    case "paragraph":
      return <p>{inside(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 2, 6)}`, null, inside(token.tokens));
    case "list":
      return h(token.ordered ? "ol" : "ul", { start: token.start || undefined }, inside(token.items));
    case "list_item":
      return <li>{inside(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled />;
    case "code":
      return <CodeBlock text={token.text} language={token.lang?.split(/\s/)[0] ?? ""} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return anchor(token.href, inside(token.tokens));
    case "image":
      return anchor(token.href, `[image: ${token.text || token.href}]`);
    case "table":
      return (
        <table>
          <thead>{row("th", token.header)}</thead>
          <tbody>{token.rows.map((cells) => row("td", cells))}</tbody>
        </table>
      );
    case "text":
      return token.tokens ? inside(token.tokens) : decoded(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function elements(tokens: Token[], depth: number): ComponentChildren {
  return tokens.map((token) => (depth > MAX_DEPTH ? token.raw : element(token as MarkedToken, depth)));
}

function isTooCostly(text: string): boolean {
  if (text.length > MAX_LENGTH || text.split(/[*_[>~]/).length > MAX_MARKS || TOO_DEEP.test(text)) return true;
  // The parser fills each short row of a table up to the width of its head.
  const widths = text.split(/[\r\n]+/).map((line) => line.split("|").length);
  return Math.max(...widths) * widths.length > MAX_TABLE_CELLS;
}

function parsed(text: string): ComponentChildren {
  if (isTooCostly(text)) return <Output text={text} />;
  try {
    return elements(Lexer.lex(text, { gfm: true, breaks: true }), 0);
  } catch {
    // Nesting that is too deep for the parser's stack.
    return <Output text={text} />;
  }
}

/** The parser's tokens become elements one by one, so HTML in the text stays text. */
export function Markdown({ text }: { text: string }): VNode {
  return <div class="markdown">{useMemo(() => parsed(uncolored(text)), [text])}</div>;
}
