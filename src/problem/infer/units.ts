import { renumber } from "../../arrays.ts";
import type { Database } from "../../data/table/database.ts";
import { tally } from "../../data/table/words.ts";
import { counted } from "../../text.ts";
import type { Column } from "./evidence.ts";

/** Numbers the labelled rows so that copies of one row or file, and rows of one group, share a number. `group` is SQL. */
export async function findUnits(
  db: Database,
  features: Column[],
  places: Int32Array,
  { group, copies }: { group?: string; copies?: Float64Array },
): Promise<{ units: Int32Array; warnings: string[] }> {
  const firstWith = async (key: string) => firstOfEach(await db.numbers(key, "train"), places);
  // 53 bits of the hash fit a double; two rows joined by a collision would do no harm.
  const twins = await firstWith(`hash(${features.map(({ sql }) => sql)}) >> 11`);
  const groups = group ? await firstWith(`CASE WHEN ${group} IS NOT NULL THEN hash(${group}) >> 11 END`) : null;
  const n = places.length;
  const repeats = twins.reduce((sum, first, row) => sum + Number(first !== row), 0);
  const declared = groups ?? twins.map((_, row) => row);
  const alone = copies ? join(declared, firstOfEach(copies, places)) : declared;
  if (repeats === 0) return { units: renumber(alone).of, warnings: [] };

  const sizes = unitSizes(twins);
  const common = Math.max(10, 0.05 * n);
  const joined = join(
    alone,
    twins.map((first, row) => (sizes[first] > common ? row : first)),
  );
  const largest = (units: Int32Array) => unitSizes(units).reduce((most, size) => Math.max(most, size));
  const chained = largest(joined) > Math.max(common, 0.2 * n, 2 * largest(alone));
  if (chained || (repeats > n / 2 && repeatByChance(features, n))) {
    const warning = `${counted(repeats, "row")} repeat another's features, too many to be copies, so they may fall in different folds.`;
    return { units: renumber(alone).of, warnings: [warning] };
  }
  return { units: renumber(joined).of, warnings: [] };
}

/** Whether the columns have so few values that rows must repeat. New rows then will too, and a fold should see that. */
function repeatByChance(features: Column[], n: number): boolean {
  if (features.some(({ feature: { role } }) => role === "text" || role === "file")) return false;
  const size = features[0].values.length;
  const chances = features.map(({ values }) =>
    tally(values.map((value) => value ?? "")).reduce(
      (sum, [, count]) => sum + (count * (count - 1)) / (size * (size - 1)),
      0,
    ),
  );
  return n * chances.reduce((product, chance) => product * chance, 1) >= 1;
}

/** For each labelled row, the first one with its key. NaN matches nothing. */
function firstOfEach(keys: Float64Array, places: Int32Array): Int32Array {
  // Open addressing, as a Map is slow at a million keys and full at sixteen million.
  const slots = new Int32Array(2 * places.length + 1).fill(-1);
  return places.map((place, row) => {
    const key = keys[place];
    if (Number.isNaN(key)) return row;
    let slot = (key >>> 0) % slots.length;
    while (slots[slot] >= 0 && keys[places[slots[slot]]] !== key) slot = (slot + 1) % slots.length;
    if (slots[slot] < 0) slots[slot] = row;
    return slots[slot];
  });
}

function join(first: Int32Array, second: Int32Array): Int32Array {
  const parent = first.slice();
  const root = (row: number) => {
    let at = row;
    while (parent[at] !== at) {
      parent[at] = parent[parent[at]];
      at = parent[at];
    }
    return at;
  };
  for (const [row, other] of second.entries()) parent[root(row)] = root(other);
  return parent.map((_, row) => root(row));
}

function unitSizes(units: Int32Array): Int32Array {
  const sizes = new Int32Array(units.length);
  for (const unit of units) sizes[unit]++;
  return sizes;
}
