import type { FileStore } from "../data/files/store.ts";
import { describeFiles, describeHead } from "../data/table/file-column.ts";
import { describeLists } from "../data/table/lists.ts";
import { moment, quantile, type Sample, sortedNumbers, type Value } from "../data/table/sample.ts";
import type { Feature, Share } from "../data/table/types.ts";
import { listed, quoted, rounded, tally } from "../data/table/words.ts";
import { fenced } from "../markdown.ts";
import { counted } from "../text.ts";
import { describeForecast } from "./forecast/forecast.ts";
import { describeRange } from "./outputs/number.ts";
import { profileTargets } from "./outputs/several-words.ts";
import { describeSplit } from "./split-choice.ts";
import type { Contents } from "./types.ts";

const DESCRIBED = 100;
const LENGTH = 9000;
const NAMED = 60;
/** So many of a related column's pivots are described. */
const PIVOTS = 3;
const ADVICE = {
  group: "What holds only for one group will not carry over. Hold out whole `context.groups` in any split of your own.",
  time: "Trees cannot extend a trend. Hold out the last rows by `context.order` in any split of your own.",
  forecast: "Hold out the last steps by `context.order` in any backtest of your own.",
};

/** What the model is told about the table. Under `schema` it holds names and counts, and no cell's value. */
export function writeProfile(
  { schema, labels, splitting, files }: Contents,
  rows: Int32Array,
  sample: Sample,
  share: Share,
): string {
  const { features } = schema;
  const lines: string[] = [];
  // Dates, text and categories need the most handling, so in a wide table they are described first.
  const rank = { file: 0, text: 0, date: 1, category: 2, number: 3 };
  const alike = laterPivots(features);
  const summedUp = new Set(alike.flat());
  const indexes = [...features.keys()].filter((i) => !summedUp.has(features[i]));
  if (indexes.length > DESCRIBED) indexes.sort((a, b) => rank[features[a].role] - rank[features[b].role]);
  let length = 0;
  for (const i of indexes.slice(0, DESCRIBED)) {
    const line = describe(features[i], sample.columns[i], share, features.length > 40 ? 3 : 6, files);
    length += line.length;
    if (length > LENGTH) break;
    lines.push(line);
  }
  const rest = indexes.slice(lines.length).map((i) => `${quoted(features[i].name, 40)} (${features[i].role})`);
  if (rest.length > 0) lines.push(`Also: ${listed(rest, NAMED)}`);
  for (const more of alike) lines.push(`${more.length} more pivots like ${quoted(more[0].name, 200)}`);

  const targets = profileTargets(schema, labels, rows, share === "samples");
  const roles = tally(features.map(({ role }) => role)).map(([role, count]) => `${count} ${role}`);
  const basis =
    sample.rows.length < rows.length ? ` Column figures are from ${counted(sample.rows.length, "row")}.` : "";
  return [
    `${counted(rows.length, "row")} and ${counted(features.length, "feature column")} (${roles.join(", ")}).${basis}`,
    fenced([...targets, "", ...lines].join("\n")),
    ...(share === "samples" && files && schema.files
      ? describeHead(sample.columns[features.findIndex(({ role }) => role === "file")], schema.files, files)
      : []),
    ...(splitting && splitting.split.kind !== "random"
      ? [`${describeSplit(splitting.split)} ${ADVICE[splitting.split.kind]}`]
      : []),
    ...(schema.forecast ? [describeForecast(schema.forecast)] : []),
  ].join("\n\n");
}

/** For each related column with many pivots, those that a line each would tell nothing more of. */
function laterPivots(features: Feature[]): Feature[][] {
  const columnOf = ({ aggregate, name }: Feature) => (aggregate ? name.match(/^[^=]*(?==)/)?.[0] : undefined);
  return [...new Set(features.flatMap((feature) => columnOf(feature) ?? []))]
    .map((column) => features.filter((feature) => columnOf(feature) === column).slice(PIVOTS))
    .filter((more) => more.length > 1);
}

function describe(feature: Feature, column: Value[], share: Share, examples: number, files: FileStore | null): string {
  const { name, role } = feature;
  const counts = tally(column);
  const filled = counts.reduce((sum, [, count]) => sum + count, 0);
  const facts = [role, `${counts.length} distinct`];
  if (filled < column.length) facts.push(`${percent(1 - filled / column.length)} missing`);
  if (feature.role === "text" && feature.list && filled > 0) {
    return `${quoted(name, 200)}: ${facts.join(", ")}; ${describeLists(column, share === "samples" ? examples : 0)}`;
  }
  if (role === "text" && filled > 0) {
    const length = counts.reduce((sum, [text, count]) => sum + String(text).length * count, 0) / filled;
    facts.push(`about ${Math.round(length)} characters`);
  }
  const start = `${quoted(name, 200)}: ${facts.join(", ")}`;
  if (role === "file" && files && filled > 0) return `${start}; ${describeFiles(column, files)}`;
  if (share === "schema" || filled === 0) return start;

  const withShare = ([value, count]: [string | number, number]) =>
    `${typeof value === "number" ? rounded(value) : quoted(value, 30)}${count > 1 ? ` ${percent(count / column.length)}` : ""}`;
  if (role === "text")
    return `${start}; e.g. ${counts
      .slice(-3)
      .map(([text]) => quoted(String(text), 100))
      .join(", ")}`;
  if (role === "category" || (role === "number" && counts.length <= examples)) {
    return `${start}; ${counts.slice(0, examples).map(withShare).join(", ")}${counts.length > examples ? ", …" : ""}`;
  }
  const sorted = sortedNumbers(column);
  if (role === "date") return `${start}; ${moment(sorted[0])} to ${moment(quantile(sorted, 1))}`;
  // One very common value is often a placeholder, such as 999.
  return `${start}; ${describeRange(sorted)}${counts[0][1] > filled / 2 ? `; mostly ${withShare(counts[0])}` : ""}`;
}

function percent(share: number): string {
  return share < 0.01 ? "<1%" : share > 0.99 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}
