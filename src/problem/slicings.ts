import { type Database, literal } from "../data/table/database.ts";
import { moment, plainSql, quantile, type Sample, sortedNumbers, type Value } from "../data/table/sample.ts";
import type { Feature } from "../data/table/types.ts";
import { rounded, tally } from "../data/table/words.ts";
import { oneLine } from "../text.ts";
import type { Slicing } from "./labels.ts";

const MOST_SLICINGS = 8;
const MOST_PARTS = 6;

/** Each part's name and the SQL condition for it. The first that holds wins. */
type Cut = [string, string][];

/** Cuts the rows by a few columns. They are chosen without a look at the labels, some of which are sealed. */
export async function findSlicings(
  db: Database,
  features: Feature[],
  sample: Sample,
  places: Int32Array,
): Promise<Slicing[]> {
  const slicings: Slicing[] = [];
  for (const [i, feature] of features.entries()) {
    if (slicings.length === MOST_SLICINGS) break;
    const cut = chooseCut(feature, plainSql(feature, `f${i}`), sample.columns[i]);
    if (!cut) continue;
    cut.unshift(["blank", `f${i} IS NULL`]);
    const all = await db.numbers(
      `CASE ${cut.map(([, test], part) => `WHEN ${test} THEN ${part}`).join(" ")} END`,
      "train",
    );
    const of = new Uint8Array(places.length).map((_, row) => all[places[row]]);
    const used = [...cut.keys()].filter((part) => of.includes(part));
    slicings.push({
      column: feature.name,
      parts: used.map((part) => cut[part][0]),
      of: of.map((part) => used.indexOf(part)),
    });
  }
  return slicings;
}

function chooseCut({ role, link }: Feature, sql: string, column: Value[]): Cut | null {
  if (role === "file" || link) return null;
  const counts = tally(column);
  const blanks = column.filter((value) => value === null).length;
  if (Math.max(blanks, counts[0]?.[1] ?? 0) > 0.9 * column.length) return null;
  if (role === "text") {
    const lengths = sortedNumbers(column.map((text) => (text === null ? null : String(text).length)));
    return ranges(`length(${sql})`, lengths, (length) => `${length} characters`);
  }
  if (role === "date") return ranges(sql, sortedNumbers(column), moment);
  if (role === "number" && counts.length > MOST_PARTS) return ranges(sql, sortedNumbers(column), rounded);
  const top = counts.slice(0, MOST_PARTS);
  if (top.reduce((sum, [, count]) => sum + count, blanks) < column.length / 2) return null;
  const equal = top.map(([value]): Cut[number] => [
    `= ${oneLine(String(value), 300)}`,
    `${sql} = ${literal(String(value))}`,
  ]);
  return [...equal, ["other", "true"]];
}

function ranges(sql: string, sorted: Float64Array, show: (value: number) => string): Cut | null {
  const edges = [...new Set([0.25, 0.5, 0.75].map((share) => quantile(sorted, share)))].filter(
    (edge) => edge > sorted[0],
  );
  if (edges.length === 0) return null;
  const below = edges.map((edge, i): Cut[number] => [
    i === 0 ? `under ${show(edge)}` : `${show(edges[i - 1])} to under ${show(edge)}`,
    `${sql} < '${edge}'::DOUBLE`,
  ]);
  return [...below, [`${show(edges[edges.length - 1])} or more`, "true"]];
}
