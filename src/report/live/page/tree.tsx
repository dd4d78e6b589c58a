import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Card } from "../../shared/parts.tsx";
import type { Row } from "../../shared/view.ts";
import type { RunProps } from "../api.ts";

/** Only the rows near the view exist, so each has this height in pixels. */
const HEIGHT = 34;
const ABOVE = 10;
const DRAWN = 40;
const PAGE = 10;
const DEEPEST = 6;
const INDENT = 12;

interface TreeProps extends RunProps {
  shown: number;
  /** Picks an attempt, and leaves the page where it is. */
  move(attempt: number): void;
}

export function Tree({ night: { rows, best, chart, scoring }, shown, pick, move }: TreeProps): VNode {
  const [order, setOrder] = useState<Order>("tree");
  const [closed, setClosed] = useState<ReadonlySet<number>>(new Set());
  const [top, setTop] = useState(0);
  const view = useRef<HTMLDivElement>(null);
  const list = useMemo(() => arrange(rows, order, closed, chart.higherIsBetter), [rows, order, closed]);
  const at = list.findIndex(({ row }) => row.id === shown);

  useLayoutEffect(() => {
    const box = view.current;
    if (!box || at < 0) return;
    const y = at * HEIGHT;
    const near = y > box.scrollTop - 2 * HEIGHT && y < box.scrollTop + box.clientHeight + HEIGHT;
    const inView = Math.min(y, Math.max(box.scrollTop, y + HEIGHT - box.clientHeight));
    box.scrollTop = near ? inView : y - HEIGHT * Math.floor(box.clientHeight / HEIGHT / 2);
    setTop(Math.floor(box.scrollTop / HEIGHT));
  }, [shown, order]);

  const toggle = (id: number): void => {
    const next = new Set(closed);
    if (!next.delete(id)) next.add(id);
    setClosed(next);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const { row, open } = list[at] ?? {};
    const go = (index: number): void => move(list[Math.min(list.length - 1, Math.max(0, index))].row.id);
    const keys: Partial<Record<string, () => unknown>> = {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      PageDown: () => go(at + PAGE),
      PageUp: () => go(at - PAGE),
      Home: () => go(0),
      End: () => go(list.length),
      ArrowRight: () => (open ? go(at + 1) : open === false && toggle(shown)),
      ArrowLeft: () => (open ? toggle(shown) : row?.parent && move(row.parent)),
    };
    const act = event.altKey || event.metaKey ? undefined : keys[event.key];
    if (act) event.preventDefault();
    act?.();
  };
  const onClick = ({ target }: MouseEvent): void => {
    const id = Number((target as Element).closest<HTMLElement>(".row")?.dataset.id);
    const twist = (target as Element).matches("[aria-expanded] > .twist");
    if (twist) toggle(id);
    if (id) (twist ? move : pick)(id);
    view.current?.focus({ preventScroll: true });
  };

  const first = Math.max(0, Math.min(top, list.length) - ABOVE);
  const orders = (
    <select aria-label="Order" value={order} onChange={(event) => setOrder(event.currentTarget.value as Order)}>
      {Object.entries(ORDERS).map(([value, words]) => (
        <option key={value} value={value}>
          {words}
        </option>
      ))}
    </select>
  );
  return (
    <Card title={`Attempts, ${scoring}`} aside={orders}>
      <div
        ref={view}
        class="tree"
        role="tree"
        tabIndex={0}
        aria-label="Attempts"
        aria-activedescendant={`attempt-${shown}`}
        onKeyDown={onKeyDown}
        onClick={onClick}
        onScroll={(event) => setTop(Math.floor(event.currentTarget.scrollTop / HEIGHT))}
      >
        <div style={{ height: `${list.length * HEIGHT}px` }}>
          {list.slice(first, first + DRAWN).map((item, index) => (
            <Item key={item.row.id} {...item} index={first + index} shown={shown} best={best} />
          ))}
        </div>
      </div>
    </Card>
  );
}

function Item({
  row,
  depth,
  open,
  index,
  shown,
  best,
}: TreeRow & { index: number; shown: number; best?: number }): VNode {
  const { id, idea, origin, status, score, verdict } = row;
  return (
    <div
      id={`attempt-${id}`}
      data-id={id}
      class="row"
      role="treeitem"
      tabIndex={-1}
      aria-level={depth + 1}
      aria-selected={id === shown}
      aria-expanded={open}
      style={{ top: `${index * HEIGHT}px`, height: `${HEIGHT}px` }}
    >
      <span class="indent" style={{ width: `${INDENT * Math.min(depth, DEEPEST)}px` }} />
      <span class="twist" />
      <span class="note">#{id}</span>
      <span class="clip" title={idea}>
        {idea}
      </span>
      {id === best && <span class="pill best">best</span>}
      {origin !== "tuned" && <span class="note origin">{origin}</span>}
      {verdict === "gain" && <span class="pill gain">gain</span>}
      <span class={`number ${status}`}>{score ?? status}</span>
    </div>
  );
}

const ORDERS = { tree: "As a tree", newest: "Newest first", best: "Best first" };
type Order = keyof typeof ORDERS;

interface TreeRow {
  row: Row;
  depth: number;
  /** Undefined where it has no children. */
  open?: boolean;
}

/** The rows from top to bottom. In a tree, children follow their parent unless that is closed. */
function arrange(rows: Row[], order: Order, closed: ReadonlySet<number>, higherIsBetter: boolean): TreeRow[] {
  const flat = (list: Row[]): TreeRow[] => list.map((row) => ({ row, depth: 0 }));
  if (order === "newest") return flat(rows.toReversed());
  if (order === "best") {
    const worth = ({ dot }: Row): number => (dot ? (higherIsBetter ? dot[2] : -dot[2]) : -Number.MAX_VALUE);
    return flat(rows.toSorted((a, b) => worth(b) - worth(a)));
  }

  const children = new Map<number | undefined, Row[]>();
  for (const row of rows.toReversed()) {
    const siblings = children.get(row.parent) ?? [];
    children.set(row.parent, siblings);
    siblings.push(row);
  }
  // A chain of attempts can be deeper than the call stack.
  const [list, stack]: TreeRow[][] = [[], flat(children.get(undefined) ?? [])];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const own = children.get(next.row.id);
    const open = own && !closed.has(next.row.id);
    list.push({ ...next, open });
    if (open) for (const row of own) stack.push({ row, depth: next.depth + 1 });
  }
  return list;
}
