import { categoryParser } from "../data/table/categories.ts";
import type { Database } from "../data/table/database.ts";
import { readHead } from "../data/table/load.ts";
import { findName, folded, isUnnamed } from "../data/table/names.ts";
import type { Cells } from "../data/table/reading.ts";
import { withSource } from "../data/table/source.ts";
import type { ReadOptions } from "../data/table/types.ts";
import { named, quoted } from "../data/table/words.ts";
import { UserFault } from "../faults.ts";
import { METRICS } from "./metric.ts";
import { OUTPUTS } from "./outputs/index.ts";
import type { SubmissionColumn } from "./outputs/output.ts";
import type { Schema } from "./types.ts";

/** Works out what each column of a sample submission holds. `known` are the columns that a row to predict has. */
export function readLayout(
  db: Database,
  file: string,
  schema: Schema,
  known: string[],
  { encoding, sheet }: ReadOptions = {},
): Promise<{ layout: SubmissionColumn[]; count: number }> {
  const names = [schema.target, ...(schema.id ? [schema.id] : [])];
  return withSource(db, file, { encoding, sheet, names, rows: "new" }, async (source) => {
    const head = await readHead(db, source);
    // A separator at the end of each line makes no column.
    const names = source.names.slice(
      0,
      1 + source.names.findLastIndex((name, i) => !isUnnamed(name) || head.cells[i].length > 0),
    );
    const [[count]] = await db.columns<number>(["count(*)"], source.from);
    const classColumns = schema.classes.map((name) => classColumn(names, name));
    const found = classColumns.filter((index) => index >= 0);
    const perClass = found.length > Math.max(1, classColumns.length / 2) && new Set(found).size === found.length;
    const target = findName(names, schema.target);
    const answer = perClass ? -1 : target >= 0 ? target : names.findLastIndex((name) => findName(known, name) < 0);

    const layout = names.map((name, i): SubmissionColumn => {
      if (perClass && classColumns.includes(i)) return { name, holds: "probability", of: classColumns.indexOf(i) };
      if (i === answer)
        return wantsProbability(head.cells[i], schema)
          ? { name, holds: "probability", of: 1 }
          : { name, holds: "prediction", labels: sampleLabels(head.cells[i], schema.classes) };
      const same = findName(known, name);
      const copy = (of: string) => {
        const stem = of === schema.files?.column && !head.cells[i].some(([cell]) => /[./]/.test(cell));
        return { name, holds: "copy", of, ...(stem && { stem }) } as const;
      };
      const id = schema.id ?? schema.files?.column;
      if (same >= 0) return copy(known[same]);
      if (i === 0 && id !== undefined && known.includes(id)) return copy(id);
      const from = Number(head.columns[i][0]);
      if (i === 0 && head.columns[i].every((cell, row) => Number(cell) === from + row))
        return { name, holds: "position", from };
      const choices = schema.classes.length > 0 ? `, or one for each of the classes ${named(schema.classes)}` : "";
      throw new UserFault(
        `Column ${quoted(name)} of ${file} is neither in the test file nor a prediction. A sample has an id column, then one for the target${choices}.`,
      );
    });
    if (!perClass && answer < 0) {
      throw new UserFault(
        `${file} has no column for the prediction. Add one named ${quoted(schema.target)}, or leave out --sample.`,
      );
    }
    return { layout, count };
  });
}

/** The column named for a class, alone or after a prefix, as in `Status_C`. */
function classColumn(names: string[], label: string): number {
  const exact = findName(names, label);
  if (exact >= 0) return exact;
  const tails = (name: string) =>
    [...name.matchAll(/[\W_]|\D(?=\d)/g)].map(({ index }) => folded(name.slice(index + 1)));
  const matching = names.filter((name) => tails(name).includes(folded(label)));
  return names.indexOf(matching.sort((a, b) => a.length - b.length)[0]);
}

const scoresProbabilities = ({ metric }: Schema) => METRICS[metric].reads === "probabilities";
const probabilityColumns = ({ kind, target, classes }: Schema) => OUTPUTS[kind].probabilityColumns(target, classes);

function wantsProbability(cells: Cells, schema: Schema): boolean {
  const values = cells.map(([cell]) => Number(cell.replace(",", ".")));
  if (probabilityColumns(schema).length !== 1 || !values.every((value) => value >= 0 && value <= 1)) return false;
  const labels = schema.classes.map(Number);
  return scoresProbabilities(schema) || values.some((value) => !Number.isInteger(value) && !labels.includes(value));
}

/** The classes as the sample spells them. It may show only one, as 0 for 0.0 or FALSE for False, and the others follow. */
function sampleLabels(cells: Cells, classes: string[]): string[] | undefined {
  const parse = categoryParser({ categories: classes });
  const shown = cells.map(([cell]) => cell).filter((cell) => classes.includes(parse(cell) ?? ""));
  if (shown.every((cell) => classes.includes(cell))) return undefined;
  const styles = [
    (label: string) => label.replace(/^([-+]?\d+)\.0*$/, "$1"),
    (label: string) => label.replace(/^[-+]?\d+$/, "$&.0"),
    (label: string) => label.toLowerCase(),
    (label: string) => label.toUpperCase(),
    (label: string) => label[0].toUpperCase() + label.slice(1).toLowerCase(),
  ];
  const style = styles.find((style) => shown.every((cell) => style(parse(cell) ?? "") === cell));
  return style && new Set(classes.map(style)).size === classes.length ? classes.map(style) : undefined;
}

/** The answer's columns where no sample gives them: what the metric scores. */
export function plainAnswers(schema: Schema): SubmissionColumn[] {
  return scoresProbabilities(schema) ? probabilityColumns(schema) : [{ name: schema.target, holds: "prediction" }];
}

export function layoutWarnings(layout: SubmissionColumn[], schema: Schema): string[] {
  const given = layout.flatMap((column) => (column.holds === "probability" ? column.of : []));
  const absent = schema.classes.filter((_, of) => given.length > 1 && !given.includes(of));
  if (absent.length > 0) return [`The sample has no column for ${named(absent)}, whose probability is left out.`];
  const labels = layout.find(({ holds }) => holds === "prediction");
  if (!labels || !scoresProbabilities(schema)) return [];
  return [
    `${schema.metric} scores probabilities, but the sample's ${quoted(labels.name)} can hold only labels, so it gets those. For probabilities, leave out --sample.`,
  ];
}
