import {
  Check,
  ChevronDown,
  ChevronRight,
  FileDiff,
  FileMinus,
  FilePlus,
  FileSymlink,
  type LucideIcon,
  MessageSquare,
} from "lucide-preact";
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ChangedFile } from "../../../git/diff.ts";
import { VirtualList } from "../parts/virtual-list.tsx";

const ROW_HEIGHT = 28;

const LOOKS: Record<ChangedFile["status"], [LucideIcon, string]> = {
  added: [FilePlus, "green"],
  deleted: [FileMinus, "red"],
  modified: [FileDiff, "gray"],
  renamed: [FileSymlink, "blue"],
};

/** A folder, or with `index` the file at that place in the list. */
interface Node {
  path: string;
  name: string;
  depth: number;
  index?: number;
}

/** Folders that hold only one folder share a row with it. The files are sorted by path, so the order stays theirs. */
function nodesOf(
  files: [path: string, index: number][],
  closed: Set<string>,
  prefix: string = "",
  depth: number = 0,
): Node[] {
  const groups = Map.groupBy(files, ([path]) => /^[^/]*\/?/.exec(path.slice(prefix.length))?.[0] ?? "");
  return [...groups].flatMap(([name, members]): Node[] => {
    const [first = "", index] = members[0] ?? [];
    if (!name.endsWith("/")) return [{ path: first, name, depth, index }];
    let path = first.slice(0, first.lastIndexOf("/") + 1);
    while (!members.every(([each]) => each.startsWith(path))) path = path.replace(/[^/]*\/$/, "");
    const folder = { path, name: path.slice(prefix.length, -1), depth };
    return closed.has(path) ? [folder] : [folder, ...nodesOf(members, closed, path, depth + 1)];
  });
}

interface Props {
  files: ChangedFile[];
  current: number;
  viewed: Set<string>;
  commented: Set<string>;
  onPick(index: number): void;
}

export function FileTree({ files, current, viewed, commented, onPick }: Props): VNode {
  const [closed, setClosed] = useState(new Set<string>());
  const nodes = useMemo(
    () =>
      nodesOf(
        files.map(({ path }, index) => [path, index]),
        closed,
      ),
    [files, closed],
  );
  return (
    <VirtualList
      class="tree"
      rows={nodes}
      rowHeight={ROW_HEIGHT}
      cursor={nodes.findIndex(({ index }) => index === current)}
    >
      {({ path, name, depth, index }) => {
        const file = index === undefined ? undefined : files[index];
        const [Icon, tone] = file ? LOOKS[file.status] : [closed.has(path) ? ChevronRight : ChevronDown, "gray"];
        return (
          <button
            type="button"
            key={path}
            title={path}
            aria-current={index === current}
            style={{ paddingLeft: `${8 + Math.min(depth, 8) * 14}px` }}
            onClick={() =>
              index === undefined ? setClosed(closed.symmetricDifference(new Set([path]))) : onPick(index)
            }
          >
            <Icon class={`tone ${tone}`} />
            <span class={file && !viewed.has(path) ? "clip grow" : "clip grow soft"}>{name}</span>
            {commented.has(path) && <MessageSquare class="tone amber" />}
            {viewed.has(path) && <Check class="tone green" />}
          </button>
        );
      }}
    </VirtualList>
  );
}
