import { UserFault } from "../../faults.ts";
import type { Database } from "./database.ts";
import { hasIdName, idKind } from "./ids.ts";
import { type Head, type Loaded, load, readHead, type Wanted } from "./load.ts";
import { checkNames, isUnnamed, requireName } from "./names.ts";
import { missingSql } from "./numbers.ts";
import { cellsOf, type Habits, type Judgement, judge, READABLE, textSql, valueSql } from "./reading.ts";
import type { Source } from "./source.ts";
import type { DatasetOptions, Feature } from "./types.ts";
import { named, quoted } from "./words.ts";

/** What goes with the table `train`. It holds the features `f0` to `fN`, `label`, and `grouped` and `ordered` if asked for. */
export interface Training {
  names: string[];
  target: string;
  id: string | null;
  features: Feature[];
  /** Ids and `--drop` columns, as `s0` to `sN`, since the rows may be split by one. Unreadable cells are infinite. */
  spare: Feature[];
  /** The `--keep` columns. */
  keep: string[];
  habits: Habits;
  /** The columns left out unasked, each with the reason. */
  leftOut: string[];
  warnings: string[];
}

const MOST_SPARE = 12;
const PATHS: Judgement = { reading: { role: "file" } };

/** Gives each column of the training file its part, and reads the file. */
export async function loadTraining(
  db: Database,
  source: Source,
  options: DatasetOptions,
  notIds: number[] = [],
): Promise<Training> {
  const { file, names } = source;
  const find = (flag: "target" | "id" | "files" | "group" | "order") =>
    options[flag] === undefined ? -1 : requireName(names, options[flag], `--${flag}`, file);
  const [target, id, files, group, order] = [find("target"), find("id"), find("files"), find("group"), find("order")];
  const [dropped, keep] = (["drop", "keep"] as const).map((flag) =>
    (options[flag] ?? [])
      .flatMap((text) => (names.includes(text) ? text : text.split(",")))
      .map((name) => requireName(names, name, `--${flag}`, file)),
  );
  const clash = keep.find((i) => i === target || dropped.includes(i));
  if (clash !== undefined) {
    const is = clash === target ? "the target" : "named by --drop";
    throw new UserFault(`${quoted(names[clash])} is ${is}, so --keep cannot name it.`);
  }
  if ([id, group, order, ...dropped].includes(target)) {
    throw new UserFault(`${quoted(names[target])} is the target, so --id, --group, --order and --drop cannot name it.`);
  }
  if (files >= 0 && [target, order, ...dropped].includes(files)) {
    throw new UserFault(`${quoted(names[files])} holds the paths, so --target, --order and --drop cannot name it.`);
  }

  const head = await readHead(db, source);
  const rows = head.columns[0].length;
  const judged = head.cells.map((cells, i) => (i === files ? PATHS : judge(names[i], cells, head.habits)));
  const kinds = names.map((name, i) =>
    i === target || i === files || notIds.includes(i) ? null : idKind(name, head.cells[i], rows, judged[i].reading),
  );
  if (id >= 0 && id !== files) kinds[id] ??= "pure";
  const ids = names.filter((_, i) => kinds[i] !== null);
  for (const i of keep) kinds[i] = null;
  const offered = [...names.keys()].filter(
    (i) => i === files || keep.includes(i) || ![target, group, ...dropped].includes(i),
  );
  const used = offered.filter((i) => kinds[i] !== "pure");

  const wanted: Wanted[] = used.map((index, i) => ({ ...judged[index], index, as: `f${i}` }));
  if (order >= 0) wanted.push({ ...judged[order], index: order, as: "ordered" });
  if (used.length === 0) throw noFeatures(file);
  const text = (index: number) => textSql(`c${index}`);
  const extra = [`${text(target)} AS label`, ...(group >= 0 ? [`${text(group)} AS grouped`] : [])];
  const guessed = offered.filter((i) => kinds[i] === "pure" && i !== id && !/^id$/i.test(names[i]));
  extra.push(...guessed.map((i) => `hash(c${i}) AS id${i}`));
  const spare = [...new Set([...offered.filter((i) => kinds[i] === "pure"), ...dropped])].slice(0, MOST_SPARE);
  extra.push(...spare.map((index, i) => `${valueSql(`c${index}`, judged[index].reading)} AS s${i}`));
  let loaded = await load(db, source, "train", wanted, extra);
  if (guessed.length > 0 && loaded.count > rows) {
    // Among a long file's first rows, a customer's id can pass for the row's.
    const distinct = await db.columns<number>(
      guessed.map((i) => `count(DISTINCT id${i})`),
      "train",
    );
    const shared = guessed.filter((_, at) => distinct[at][0] < 0.9 * loaded.count);
    if (shared.length > 0) return loadTraining(db, source, options, [...notIds, ...shared]);
  }
  if (await lookAgain(db, source, head, wanted, loaded)) loaded = await load(db, source, "train", wanted, extra);
  if (order >= 0) checkOrder(names[order], wanted[used.length], head);

  const empty = used.filter((index, i) => loaded.filled[i] === 0 && (index === files || !keep.includes(index)));
  const kept = wanted.slice(0, used.length).filter(({ index }) => !empty.includes(index));
  if (empty.includes(files)) {
    throw new UserFault(
      `The --files column ${quoted(names[files])} is blank in every row. Name the one with the paths.`,
    );
  }
  if (kept.length === 0) throw noFeatures(file);
  await closeGaps(db, wanted.slice(0, used.length), kept);
  const features = kept.map(({ index, reading }) => ({ name: names[index], ...reading }));
  checkNames(features, file);

  const reason = (indexes: number[], why: string) =>
    indexes.length > 0
      ? [
          `${named(
            indexes.map((i) => names[i]),
            5,
          )} (${why})`,
        ]
      : [];
  return {
    names,
    target: names[target],
    id: names[id] ?? ids.find(hasIdName) ?? ids[0] ?? null,
    features,
    spare: spare.map((index) => ({ name: names[index], ...judged[index].reading })),
    keep: keep.map((index) => names[index]),
    habits: head.habits,
    leftOut: [
      ...reason(
        offered.filter((i) => kinds[i] === "pure"),
        "id",
      ),
      ...reason(
        empty.filter((i) => !isUnnamed(names[i])),
        "empty",
      ),
    ],
    warnings: loaded.warnings,
  };
}

function noFeatures(file: string): UserFault {
  return new UserFault(
    `${file} has no column to learn from, besides the target, ids and those left out. Add one, or drop fewer.`,
  );
}

/** Judges again, on rows from all through the file, each column whose first rows misled. Says whether any changed. */
async function lookAgain(
  db: Database,
  source: Source,
  head: Head,
  wanted: Wanted[],
  { count, filled, lost }: Loaded,
): Promise<boolean> {
  const partial = count > head.columns[0].length;
  const unreadable = (i: number) => lost[i] > Math.max(1, (1 - READABLE) * (filled[i] + lost[i]));
  const doubtful = [...wanted.keys()].filter((i) => {
    if (wanted[i].reading.role === "file") return false;
    const unseen = head.cells[wanted[i].index].length === 0 && filled[i] > 0;
    return unreadable(i) || (partial && (unseen || wanted[i].unsure !== undefined));
  });
  if (doubtful.length === 0) return false;
  const samples = doubtful.map((i) => {
    const cell = `c${wanted[i].index}`;
    return `arg_min(${cell}, hash(n), 2000) FILTER (NOT ${missingSql(cell)})`;
  });
  const found = await db.columns<string[] | null>(samples, `(SELECT *, row_number() OVER () AS n FROM ${source.from})`);
  let changed = false;
  for (const [at, i] of doubtful.entries()) {
    const again = judge(source.names[wanted[i].index], cellsOf(found[at][0] ?? []), head.habits);
    const same = JSON.stringify(again.reading) === JSON.stringify(wanted[i].reading);
    if (same && !unreadable(i) && Boolean(again.unsure) === Boolean(wanted[i].unsure)) continue;
    wanted[i] = {
      ...wanted[i],
      unsure: undefined,
      ...(same && unreadable(i) ? { reading: { role: "category" } } : again),
    };
    changed = true;
  }
  return changed;
}

/** Renames the kept features to `f0`, `f1` and so on, with the empty ones out of the way. */
async function closeGaps(db: Database, all: Wanted[], kept: Wanted[]): Promise<void> {
  if (kept.every(({ as }, i) => as === `f${i}`)) return;
  const rename = (from: string, to: string) => (from === to ? [] : [`ALTER TABLE train RENAME ${from} TO ${to}`]);
  const away = all.filter((column) => !kept.includes(column)).flatMap(({ as }) => rename(as, `empty_${as}`));
  await db.rows([...away, ...kept.flatMap(({ as }, i) => rename(as, `f${i}`))].join(";"));
}

function checkOrder(name: string, { index, reading, unsure }: Wanted, head: Head): void {
  if (reading.role === "date" && unsure) {
    throw new UserFault(
      `${quoted(unsure)} in the --order column ${quoted(name)} may have the day or the month first. Write dates like 2024-12-31.`,
    );
  }
  if (reading.role === "number" || reading.role === "date") return;
  // Codes such as 2024-Q1 or 0042 sort rightly as text; words such as March do not.
  const shapes = new Set(head.cells[index].map(([cell]) => cell.replace(/\d/g, "0")));
  if (shapes.size > 1 || /^\D*$|^00?\D+0{4}/.test([...shapes].join())) {
    throw new UserFault(
      `The --order column ${quoted(name)} holds neither numbers nor dates. Name a column that does, with dates like 2024-12-31.`,
    );
  }
}
