import { count, firstLine } from "../../common/text.ts";
import type { WatchItem } from "../../operations/wait.ts";
import { messageTitle } from "./history.ts";
import { cell, clip } from "./table.ts";
import { quote, type Screen } from "./text.ts";
import { toolSubject } from "./tool-call.ts";

const MESSAGE_LINES = 6;
const RESULT_LINES = 3;

/** A line of output that never ends is shown in pieces of this size. */
const MAX_PARTIAL = 16_384;

/** Turns the events of a turn into lines, as they come. */
export class LiveTurn {
  private partial = "";

  constructor(private readonly screen: Screen) {}

  lines(item: WatchItem): string[] {
    if (item.type !== "output") return [...this.flush(), ...this.describe(item)];
    // Output comes in chunks that end anywhere, even inside an escape sequence.
    const text = this.partial + item.text;
    const end = text.length > MAX_PARTIAL && !item.text.includes("\n") ? text.length : text.lastIndexOf("\n") + 1;
    this.partial = text.slice(end);
    return end > 0 ? [quote(text.slice(0, end), this.screen)] : [];
  }

  /** The line of output that has not ended. */
  flush(): string[] {
    const rest = this.partial;
    this.partial = "";
    return rest ? [quote(rest, this.screen)] : [];
  }

  private describe(item: WatchItem): string[] {
    const { screen } = this;
    const { paint, width } = screen;
    switch (item.type) {
      case "turn": {
        const cut = { lines: MESSAGE_LINES, hint: "`lazy show` has it all." };
        const messages = item.messages.flatMap((each) => [
          paint.blue(messageTitle(each)),
          quote(each.text, screen, cut),
          "",
        ]);
        return [...messages, paint.bold(`Turn ${item.turn.number}`)];
      }
      case "text":
        return item.text.trim() ? [quote(item.text, screen)] : [];
      case "tool-call":
        return [clip(`${paint.cyan(`▸ ${cell(item.name)}`)} ${cell(toolSubject(item.input))}`.trimEnd(), width)];
      case "tool-result":
        return this.result(item.output.trim(), item.isError);
      case "notice":
      case "progress":
        return [paint.dim(`· ${cell(firstLine(item.text))}`)];
      default:
        return [];
    }
  }

  private result(output: string, isError: boolean): string[] {
    const { paint, width } = this.screen;
    const all = output ? output.split(/\r?\n/) : [];
    const shown = width && all.length > RESULT_LINES + 1 ? all.slice(0, RESULT_LINES) : all;
    const rest = shown.length < all.length ? [`  … ${count(all.length - shown.length, "more line")}`] : [];
    const lines = [...shown.map((line) => `  │ ${cell(line)}`.trimEnd()), ...rest];
    return lines.map((line) => (isError ? paint.red : paint.dim)(clip(line, width)));
  }
}
