import { common, createLowlight } from "lowlight";

/** Longer text stays plain, since colouring it would freeze the page. */
const MAX_COLORED = 150_000;
const MAX_COLORED_LINE = 2000;

const lowlight = createLowlight(common);
lowlight.registerAlias({ xml: ["vue", "svelte", "htm"], bash: ["dockerfile", "fish"], json: ["jsonl", "json5"] });

/** A run of text in one colour. Colours are class names, so the text is never HTML. */
export interface Piece {
  text: string;
  color: string;
}

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

export const languageOf = (path: string): string => path.split(/[./]/).at(-1)?.toLowerCase() ?? "";

/** The pieces of each line. The lines are read together, since a string or a comment may span several. */
export function highlight(lines: string[], language: string): Piece[][] {
  const text = lines.join("\n");
  const isTooLong = text.length > MAX_COLORED || lines.some((line) => line.length > MAX_COLORED_LINE);
  if (isTooLong || !lowlight.registered(language)) return lines.map((line) => [{ text: line, color: "" }]);
  const colored: Piece[][] = [[]];
  const visit = (node: Node, color: string): void => {
    if (node.type === "element") {
      for (const child of node.children) visit(child, (node.properties.className as string[]).join(" "));
    } else if (node.type === "text") {
      for (const [index, part] of node.value.split("\n").entries()) {
        if (index > 0) colored.push([]);
        if (part) colored.at(-1)?.push({ text: part, color });
      }
    }
  };
  for (const node of lowlight.highlight(language, text).children) visit(node, "");
  return colored;
}
