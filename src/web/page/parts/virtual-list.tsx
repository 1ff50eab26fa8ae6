import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const SPARE_ROWS = 8;

interface Props<Row> {
  rows: Row[];
  rowHeight: number;
  /** The row to keep in sight. */
  cursor?: number;
  class: string;
  children(row: Row, index: number): ComponentChildren;
}

/** A scrolling list that draws only the rows in sight, so that its length costs nothing. */
export function VirtualList<Row>({ rows, rowHeight, cursor = -1, children, ...props }: Props<Row>): VNode {
  const box = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  useLayoutEffect(() => {
    if (!box.current || cursor < 0) return;
    const { scrollTop, clientHeight } = box.current;
    box.current.scrollTop = Math.min(
      (cursor - 1) * rowHeight,
      Math.max(scrollTop, (cursor + 2) * rowHeight - clientHeight),
    );
  }, [cursor, rowHeight]);
  const inSight = Math.ceil(Math.max(screen.height, innerHeight) / rowHeight);
  const first = Math.max(0, Math.min(topRow, rows.length - inSight) - SPARE_ROWS);
  const style = {
    height: `${rows.length * rowHeight}px`,
    paddingTop: `${first * rowHeight}px`,
    "--row": `${rowHeight}px`,
  };
  return (
    <div
      ref={box}
      class={`virtual ${props.class}`}
      onScroll={(event) => setTopRow(Math.floor(event.currentTarget.scrollTop / rowHeight))}
    >
      <div style={style}>
        {rows.slice(first, first + inSight + 2 * SPARE_ROWS).map((row, index) => children(row, first + index))}
      </div>
    </div>
  );
}
