import { isDeepStrictEqual } from "node:util";
import { UserFault } from "../../faults.ts";
import { parseFilesFlag } from "../files/locate.ts";
import type { Database } from "./database.ts";
import { LIMITS } from "./limits.ts";
import {
  type ColumnToLoad,
  type Head,
  keepFeatures,
  type Loaded,
  load,
  readHead,
  sampleCells,
  settleCategories,
  strayWarnings,
} from "./load.ts";
import { checkNames, hasIdName, idKind, isUnnamed, requireName } from "./names.ts";
import { type Decision, gatherEvidence, isTyped, type NotationHints, refuseAmbiguous, settle } from "./notation.ts";
import { type Cells, inferReading, isParsed, numberReading, READABLE, type Reading } from "./reading.ts";
import type { Source } from "./source.ts";
import type { DatasetOptions, Feature, TableRequest } from "./types.ts";
import { named, quoted } from "./words.ts";

/** What goes with the table `train`. It holds the features `f0` to `fN`, the targets, and `grouped`, `ordered` and `weighed` if asked for. */
export interface Training {
  names: string[];
  /** The first of `targets`. */
  target: string;
  /** `sql` is the column of `train` that holds it as text. */
  targets: { name: string; sql: string; stringLabels?: boolean }[];
  weight?: string;
  id: string | null;
  features: Feature[];
  /** Ids and `--drop` columns, as `s0` to `sN`, since the rows may be split by one. */
  spare: Feature[];
  /** The `--keep` columns. */
  keep: string[];
  hints: NotationHints;
  /** What the schema keeps of the file itself. */
  shape: { width?: number; stringLabels?: boolean };
  /** The columns left out unasked, each with the reason. */
  leftOut: string[];
  warnings: string[];
}

type Column = ColumnToLoad & Decision;

const MOST_SPARE = 12;
/** The share of rows with a value from which a feature is `dense`. */
const DENSE = 0.95;

/** What `withSource` is to look for in the training file. */
export function trainingRequest(options: DatasetOptions): TableRequest {
  const { target, targets = [target], weight, id, files, group, order, drop = [], keep = [] } = options;
  const names = [...targets, weight, id, files && parseFilesFlag(files).column, group, order, ...drop, ...keep].filter(
    (name) => name !== undefined,
  );
  return { ...options, names };
}

/** The index of each column that an option names, or -1. */
function namedColumns({ file, names }: Source, given: DatasetOptions) {
  const options = { ...given, files: given.files && parseFilesFlag(given.files, names).column };
  const find = (flag: "weight" | "id" | "files" | "group" | "order") =>
    options[flag] === undefined ? -1 : requireName(names, options[flag], `--${flag}`, file);
  const [weight, id, files, group, order] = [find("weight"), find("id"), find("files"), find("group"), find("order")];
  const targets = [
    ...new Set((options.targets ?? [options.target]).map((name) => requireName(names, name, "--target", file))),
  ];
  if (targets.length > LIMITS.targets) {
    throw new UserFault(
      `${targets.length} targets are more than the ${LIMITS.targets} of one run. Share them among runs.`,
    );
  }
  const [dropped, keep, series] = (["drop", "keep", "series"] as const).map((flag) =>
    (options[flag] ?? [])
      .flatMap((text) => (names.includes(text) ? text : text.split(",")))
      .map((name) => requireName(names, name, `--${flag}`, file)),
  );
  const stray = series.find((i) => [...targets, order, ...dropped].includes(i));
  if (stray !== undefined) {
    throw new UserFault(`--series names ${quoted(names[stray])}, so --target, --order and --drop cannot.`);
  }
  // A forecast is made from its time and its keys, even those that look like ids.
  if (series.length > 0 || options.horizon !== undefined) keep.push(...series, ...(order >= 0 ? [order] : []));
  const clash = keep.find((i) => targets.includes(i) || dropped.includes(i));
  if (clash !== undefined) {
    const is = targets.includes(clash) ? "the target" : "named by --drop";
    throw new UserFault(`${quoted(names[clash])} is ${is}, so --keep cannot name it.`);
  }
  const target = targets.find((i) => [id, group, order, ...dropped].includes(i));
  if (target !== undefined) {
    throw new UserFault(`${quoted(names[target])} is the target, so --id, --group, --order and --drop cannot name it.`);
  }
  if (targets.includes(weight)) {
    throw new UserFault(`${quoted(names[weight])} is the target, so --weight cannot name it. Name another column.`);
  }
  if (files >= 0 && [...targets, order, ...dropped].includes(files)) {
    throw new UserFault(`${quoted(names[files])} holds the paths, so --target, --order and --drop cannot name it.`);
  }
  return { targets, weight, id, files, group, order, dropped, keep };
}

/** Gives each column of the training file its part, and reads the file. */
export async function loadTraining(
  db: Database,
  source: Source,
  options: DatasetOptions,
  notIds: number[] = [],
): Promise<Training> {
  const { file, names, separator } = source;
  const { targets, weight, id, files, group, order, dropped, keep } = namedColumns(source, options);
  const head = await readHead(db, source);
  const rows = head.columns[0].length;
  const evidence = head.cells.map((cells, i) => examine(source, i, cells, i === files ? { role: "file" } : undefined));
  const kinds = names.map((name, i) =>
    [...targets, weight, files, ...notIds].includes(i) ? null : idKind(name, head.cells[i], rows, evidence[i].reading),
  );
  if (id >= 0 && id !== files) kinds[id] ??= "pure";
  const ids = names.filter((_, i) => kinds[i] !== null);
  for (const i of keep) kinds[i] = null;
  const offered = [...names.keys()].filter(
    (i) => i === files || keep.includes(i) || ![...targets, weight, group, ...dropped].includes(i),
  );
  const used = offered.filter((i) => kinds[i] !== "pure");
  const pureIds = offered.filter((i) => kinds[i] === "pure");
  if (used.length === 0 && !options.joins?.length) throw noFeatures(file);

  const { decimal, dateOrder } = options;
  const hints: NotationHints = {
    decimal,
    dateOrder,
    separator,
    columns: [...used, ...targets].map((i) => evidence[i]),
  };
  const column = (index: number, as: string): Column => ({ ...settle(evidence[index], hints), index, as, raw: true });
  const features = used.map((index, i) => column(index, `f${i}`));
  const wanted = order >= 0 ? [...features, { ...column(order, "ordered"), raw: false }] : features;
  const spare = [...new Set([...pureIds, ...dropped])].slice(0, MOST_SPARE).map((index, i) => column(index, `s${i}`));
  const text = (index: number) => `nullif(nfc_normalize(trim(c${index})), '')`;
  const guessedIds = pureIds.filter((i) => i !== id && !/^id$/i.test(names[i]));
  const label = (j: number) => `label${j || ""}`;
  const weights = (weight < 0 ? [] : [weight]).map((index): Column => {
    const numbers = examine(source, index, head.cells[index], numberReading(head.cells[index]));
    return { ...settle(numbers, hints), index, as: "weighed" };
  });
  const extra = [
    ...targets.map((index, j) => `${text(index)} AS ${label(j)}`),
    ...(group >= 0 ? [`${text(group)} AS grouped`] : []),
    ...guessedIds.map((i) => `hash(c${i}) AS id${i}`),
  ];
  const read = () => load(db, source, "train", [...wanted, ...spare, ...weights], extra);
  let loaded = await read();
  if (guessedIds.length > 0 && loaded.count > rows) {
    // Among a long file's first rows, a customer's id can pass for the row's.
    const counts = guessedIds.map((i) => `count(DISTINCT id${i})`);
    const distinct = await db.columns<number>(counts, "train");
    const shared = guessedIds.filter((_, at) => distinct[at][0] < 0.9 * loaded.count);
    if (shared.length > 0) return loadTraining(db, source, options, [...notIds, ...shared]);
  }
  if (await inferAgain(db, source, head, wanted, loaded, hints)) loaded = await read();
  for (const one of [...wanted, ...weights]) refuseAmbiguous(one, names[one.index], file);
  if (order >= 0) checkOrder(names[order], wanted[used.length].reading, head.cells[order]);
  const categorical = features.filter(({ reading }) => reading.role === "category");
  await settleCategories(db, categorical, loaded.count);
  for (const [i, { reading }] of features.entries()) {
    if (isParsed(reading) && loaded.strays[i].count > 0) reading.missing = [...loaded.strays[i].examples].sort();
  }

  const isEmpty = ({ reading }: Column, i: number) =>
    loaded.filled[i] === 0 || (reading.role === "category" && reading.categories?.length === 0);
  const empty = used.filter((index, i) => isEmpty(features[i], i) && (index === files || !keep.includes(index)));
  if (empty.includes(files)) {
    throw new UserFault(
      `The --files column ${quoted(names[files])} is blank in every row. Name the one with the paths.`,
    );
  }
  const kept = [...used.keys()].filter((i) => !empty.includes(used[i]));
  if (kept.length === 0 && !options.joins?.length) throw noFeatures(file);
  await keepFeatures(db, kept);
  // Counted anew, since marks such as NA among categories have only now become missing.
  const filled = await db.columns<number>(
    kept.map((_, i) => `count(f${i})`),
    "train",
  );
  const feature = ({ index, reading }: Column): Feature => ({ name: names[index], ...reading });
  const keptFeatures = kept.map(
    (from, i): Feature => ({
      ...feature(features[from]),
      ...(filled[i][0] >= DENSE * loaded.count && { dense: true }),
    }),
  );
  checkNames(keptFeatures, file);

  const reason = (indexes: number[], why: string) => {
    const some = indexes.map((i) => names[i]).filter((name) => why === "id" || !isUnnamed(name));
    return some.length > 0 ? [`${named(some, 5)} (${why})`] : [];
  };
  return {
    names,
    target: names[targets[0]],
    targets: targets.map((i, j) => ({
      name: names[i],
      sql: label(j),
      stringLabels: source.strings?.has(i) || undefined,
    })),
    weight: names[weight],
    id: names[id] ?? ids.find(hasIdName) ?? ids[0] ?? null,
    features: keptFeatures,
    spare: spare.map(feature),
    keep: keep.map((index) => names[index]),
    hints,
    shape: {
      ...(options.header === false && { width: names.length }),
      ...(source.strings?.has(targets[0]) && { stringLabels: true }),
    },
    leftOut: [...reason(pureIds, "id"), ...reason(empty, "empty")],
    warnings: [...source.warnings, ...strayWarnings(source, features, loaded)],
  };
}

function examine(source: Source, index: number, cells: Cells, reading = inferReading(source.names[index], cells)) {
  return gatherEvidence(cells, reading, isTyped(source, index));
}

function noFeatures(file: string): UserFault {
  return new UserFault(
    `${file} has no column to learn from, besides the target, ids and those left out. Add one, or drop fewer.`,
  );
}

/** Judges again, on rows from all through the file, each column whose first rows misled. Says whether there was one. */
async function inferAgain(
  db: Database,
  source: Source,
  head: Head,
  wanted: Column[],
  { count, filled, strays }: Loaded,
  hints: NotationHints,
): Promise<boolean> {
  const partial = count > head.columns[0].length;
  const unreadable = (i: number) => strays[i].count > Math.max(1, (1 - READABLE) * (filled[i] + strays[i].count));
  const doubtful = [...wanted.keys()].filter((i) => {
    const { reading, index, unsure } = wanted[i];
    const unseen = head.cells[index].length === 0 && filled[i] > 0;
    return reading.role !== "file" && partial && (unreadable(i) || unseen || unsure !== undefined);
  });
  const indexes = doubtful.map((i) => wanted[i].index);
  const samples = await sampleCells(db, source, indexes);
  for (const [at, i] of doubtful.entries()) {
    const again = settle(examine(source, indexes[at], samples[at]), hints);
    const notParsable = unreadable(i) && !again.unsure && isDeepStrictEqual(again.reading, wanted[i].reading);
    Object.assign(wanted[i], { unsure: undefined }, notParsable ? { reading: { role: "category" } } : again);
  }
  return doubtful.length > 0;
}

function checkOrder(name: string, reading: Reading, cells: Cells): void {
  if (isParsed(reading)) return;
  // Codes such as 2024-Q1 or 0042 sort rightly as text; words such as March do not.
  const shapes = new Set(cells.map(([cell]) => cell.replace(/\d/g, "0")));
  if (shapes.size > 1 || /^\D*$|^00?\D+0{4}/.test([...shapes].join())) {
    throw new UserFault(
      `The --order column ${quoted(name)} holds neither numbers nor dates. Name a column that does, with dates like 2024-12-31.`,
    );
  }
}
