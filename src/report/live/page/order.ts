import type { Row } from "../../web/view.ts";

export const ORDERS = { tree: "As a tree", newest: "Newest first", best: "Best first" };
export type Order = keyof typeof ORDERS;

export interface Placed {
  row: Row;
  depth: number;
  /** Undefined where it has no children. */
  open?: boolean;
}

/** The rows from top to bottom. In a tree, children follow their parent unless that is closed. */
export function placed(rows: Row[], order: Order, closed: ReadonlySet<number>, higherIsBetter: boolean): Placed[] {
  const flat = (list: Row[]): Placed[] => list.map((row) => ({ row, depth: 0 }));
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
  const [list, stack]: Placed[][] = [[], flat(children.get(undefined) ?? [])];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const own = children.get(next.row.id);
    const open = own && !closed.has(next.row.id);
    list.push({ ...next, open });
    if (open) for (const row of own) stack.push({ row, depth: next.depth + 1 });
  }
  return list;
}
