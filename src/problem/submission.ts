import { categoryParser } from "../data/table/categories.ts";
import type { Database } from "../data/table/database.ts";
import { findName, folded, isUnnamed } from "../data/table/names.ts";
import type { Cells } from "../data/table/reading.ts";
import type { Source } from "../data/table/source.ts";
import type { ReadOptions } from "../data/table/types.ts";
import { named, quoted } from "../data/table/words.ts";
import { UserFault } from "../faults.ts";
import { askedFor, glanceAtSample, idFirst, withSample } from "./contest/glance.ts";
import { metricOf } from "./metrics/catalog.ts";
import { OUTPUTS } from "./outputs/index.ts";
import type { SubmissionColumn } from "./outputs/output.ts";
import { plainTargetColumns, targetColumns } from "./outputs/several-columns.ts";
import type { Schema } from "./types.ts";

/** Works out what each column of a sample submission holds. `columns` are those that a row to predict has. */
export function readLayout(
  db: Database,
  file: string,
  schema: Schema,
  columns: string[],
  options: ReadOptions & { test?: string } = {},
): Promise<{ layout: SubmissionColumn[]; count: number }> {
  const targets = schema.targets ?? [schema.target];
  const read = async (source: Source) => {
    const head = await glanceAtSample(db, source);
    // Where the sample is its own test file, its answers are not among what is known.
    const asked = options.test === file ? askedFor(idFirst(head)) : [];
    const known = [...new Set(columns.concat(schema.joinedId?.name ?? []))].filter((name) => !asked.includes(name));
    // A separator at the end of each line makes no column.
    const names = source.names.slice(
      0,
      1 + source.names.findLastIndex((name, i) => !isUnnamed(name) || head.cells[i].length > 0),
    );
    const [[count]] = await db.columns<number>(["count(*)"], source.from);
    const answer = (i: number, one: Schema) => answerColumn(names[i], head.cells[i], one);
    // A target may have a prefix too.
    const places = targets.map((name) => classColumn(names, name));
    const plain = names.map((name, i) => targets[places.indexOf(i)] ?? name);
    const answers =
      (schema.targets && targetColumns(schema, plain, file, answer)) ?? oneTarget(schema, names, known, answer);

    const layout = names.map((name, i): SubmissionColumn => {
      const column = answers.get(i);
      if (column) return { ...column, name };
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
    if (answers.size === 0) {
      throw new UserFault(
        `${file} has no column for the prediction. Add one named ${quoted(schema.target)}, or leave out --sample.`,
      );
    }
    return { layout, count };
  };
  return withSample(db, file, options, read, [...targets, ...(schema.id ? [schema.id] : [])]);
}

/** What the sample's columns for the only target hold, by index: one for each class, or one answer. */
function oneTarget(
  schema: Schema,
  names: string[],
  known: string[],
  answer: (index: number, one: Schema) => SubmissionColumn,
): Map<number, SubmissionColumn> {
  const places = schema.classes.map((name) => classColumn(names, name));
  const found = places.filter((index) => index >= 0);
  if (found.length > Math.max(1, places.length / 2) && new Set(found).size === found.length) {
    return new Map(found.map((i) => [i, { name: names[i], holds: "probability", of: places.indexOf(i) }]));
  }
  const target = findName(names, schema.target);
  const index = target >= 0 ? target : names.findLastIndex((name) => findName(known, name) < 0);
  return new Map(index < 0 ? [] : [[index, answer(index, schema)]]);
}

function answerColumn(name: string, cells: Cells, schema: Schema): SubmissionColumn {
  if (!wantsProbability(cells, schema))
    return { name, holds: "prediction", labels: sampleLabels(cells, schema.classes) };
  // A column called "cat" holds the chance of a cat, whichever class is the positive one.
  const ofFirst = folded(name) !== folded(schema.target) && folded(name) === folded(schema.classes[0]);
  return { name, holds: "probability", of: ofFirst ? 0 : 1 };
}

/** The column named for a class, alone or after a prefix, as in `Status_C`. */
export function classColumn(names: string[], spelt: string): number {
  const label = findName(names, spelt) >= 0 ? spelt : spelt.replace(/^(\d+)\.0+$/, "$1");
  const exact = findName(names, label);
  if (exact >= 0) return exact;
  const tails = (name: string) =>
    [...name.matchAll(/[\W_]|\D(?=\d)/g)].map(({ index }) => folded(name.slice(index + 1)));
  const matching = names.filter((name) => tails(name).includes(folded(label)));
  return names.indexOf(matching.sort((a, b) => a.length - b.length)[0]);
}

const scoresProbabilities = (schema: Schema) => metricOf(schema).reads === "probabilities";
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
  if (schema.targets) return plainTargetColumns(schema, plainAnswers);
  return scoresProbabilities(schema) ? probabilityColumns(schema) : [{ name: schema.target, holds: "prediction" }];
}

export function layoutWarnings(layout: SubmissionColumn[], schema: Schema): string[] {
  if (schema.several) return [];
  const given = layout.flatMap((column) => (column.holds === "probability" ? column.of : []));
  const absent = schema.classes.filter((_, of) => given.length > 1 && !given.includes(of));
  if (absent.length > 0) return [`The sample has no column for ${named(absent)}, whose probability is left out.`];
  const labels = layout.find(({ holds }) => holds === "prediction");
  if (!labels || !scoresProbabilities(schema)) return [];
  return [
    `${schema.metric} scores probabilities, but the sample's ${quoted(labels.name)} can hold only labels, so it gets those. For probabilities, leave out --sample.`,
  ];
}
