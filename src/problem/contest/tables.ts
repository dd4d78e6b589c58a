import { dirname, relative, resolve } from "node:path";
import { isFolder, listSubfolders } from "../../data/files/folder.ts";
import type { Database } from "../../data/table/database.ts";
import { hasIdName, isUnnamed } from "../../data/table/names.ts";
import { withSource } from "../../data/table/source.ts";
import type { ReadOptions } from "../../data/table/types.ts";
import { listed } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { Doubt } from "./doubt.ts";
import { type Listing, NONE, type Role, stem, words } from "./file-roles.ts";
import {
  areDistinct,
  askedFor,
  cellsOf,
  type Glance,
  glance,
  glanceAtSample,
  has,
  idFirst,
  narrow,
  withSample,
} from "./glance.ts";

export type Table = Glance & { role: Role };

/** The flags that say which table is which. */
export interface GivenTables extends ReadOptions {
  train?: string;
  labels?: string;
  test?: string;
  sample?: string;
  targets?: string[];
}

export interface Tables {
  /** Undefined where the training rows are class folders. */
  train?: Table;
  labels?: Table;
  test?: Table;
  sample?: Glance;
  others: Table[];
  unreadable: string[];
}

/** Gives each table its part: by a flag, else by its name, and among those by its content. */
export async function chooseTables(db: Database, listing: Listing, given: GivenTables): Promise<Tables> {
  const { all, faults } = await readAll(db, listing, given);
  let rest = all;
  const of = (...roles: Role[]) => rest.filter(({ role }) => roles.includes(role));
  const take = (flag: "train" | "labels" | "test" | "sample", found: () => Table[]) => {
    const path = given[flag];
    const [first, ...more] = path === undefined ? found() : all.filter(({ file }) => file === resolve(path));
    // A damaged test.csv must not pass for a contest that has none.
    const fault = faults.find(({ file, role }) => role === flag && !/(^|\/)[^./]+\.zip$/i.test(file));
    if (!first && path === undefined && fault) throw fault.error;
    if (more.length > 0 && flag !== "labels") {
      const files = [first, ...more].map(({ file }) => file);
      const names = listed(files.map((file) => relative(listing.folder, file)));
      throw new Doubt(`Any of ${names} could be the ${NOUNS[flag]}.`, flag, files, `Name one with --${flag}.`);
    }
    rest = rest.filter((table) => table !== first);
    return first as Table | undefined;
  };
  const shallow = (some: Table[]) => (table: Table) => dirname(table.file) === dirname(some[0].file);
  const plain = ({ file }: Table) =>
    /^(x )?(train|test)(ing)?( (data|set|features|values|x))?$/.test(words(stem(file)));
  const unpacked = ({ file }: Table) => !/\.zip$/i.test(file);

  const found = take("sample", () => {
    // An earlier submission shows the layout as well as a sample does.
    const alike = of("answers", "other").filter((table) => looksLikeSample(table) || /submi/i.test(stem(table.file)));
    const some = of("sample").length > 0 ? of("sample") : alike;
    const left = narrow(some, looksLikeSample, ({ file }) => /sample/i.test(stem(file)), shallow(some), unpacked);
    // Two samples with one header ask for the same.
    return left.filter(({ names }, i) => i === 0 || names.join() !== left[0].names.join());
  });
  const sample = found && idFirst(await withSample(db, found.file, given, (source) => glanceAtSample(db, source)));
  const asked = given.targets ?? (sample ? askedFor(sample) : []);
  const answers = (table: Table) => asked.some((name) => has(table, name));
  const beside = ({ file }: Table) => sample && dirname(file) === dirname(sample.file);

  const { train: classes } = listing.sides;
  const train = take("train", () => {
    const named = of("train").length > 0 ? of("train") : of("labels");
    if (named.length === 0 && classes && listSubfolders(classes).length > 1 && !of("other").some(answers)) return [];
    const some = of("train").length > 0 ? named : of("labels", "other");
    const tests = of("test").length > 0 ? of("test") : of("other");
    const extendsTest = (table: Table) => tests.some((test) => test !== table && isLike(test, table));
    const outgrows = (table: Table) =>
      tests.some((test) => isLike(test, table) && test.names.length < table.names.length);
    const preferred = of("test").length > 0 ? [extendsTest, answers] : [answers, extendsTest];
    return narrow(some, ...preferred, outgrows, (table) => named.includes(table), plain, beside, unpacked);
  });
  const test = take("test", () => {
    const like = (table: Table) => train && isLike(table, train);
    const expected = (name: string) => isUnnamed(name) || hasIdName(name) || (train && has(train, name));
    const unlabelled = (table: Table) =>
      like(table) && !answers(table) && table.names.length > 1 && table.names.every(expected);
    const some = of("test").length > 0 ? of("test") : of("other").filter(unlabelled);
    const twin = ({ file }: Table) => train && sideless(file) === sideless(train.file);
    const near = ({ file }: Table) => train && dirname(file) === dirname(train.file);
    return narrow(some, like, twin, plain, (table) => sample && has(table, sample.names[0]), near, unpacked);
  });
  const labels = take("labels", () => {
    if (!train || answers(train)) return [];
    const bare = !test || train.names.every((name) => has(test, name));
    return narrow(
      [...of("labels").filter((table) => bare || answers(table)), ...of("train", "other").filter(answers)],
      answers,
    );
  });
  const unreadable = faults.map(({ file }) => file);
  // With many rows for each label and for each row of the sample, the two tables are related ones.
  const repeats = (table: Glance) =>
    sample && has(table, sample.names[0]) && !areDistinct(cellsOf(table, sample.names[0]));
  if (
    train &&
    test &&
    labels &&
    sample &&
    !given.train &&
    repeats(train) &&
    repeats(test) &&
    !repeats(sample) &&
    !repeats(labels)
  ) {
    return { train: labels, sample, others: [train, test, ...rest], unreadable };
  }
  return { train, labels, test, sample, others: rest, unreadable };
}

const NOUNS = { train: "training table", test: "test table", sample: "sample submission" };

/** The name that train_identity.csv and test_identity.csv share. */
export const sideless = (file: string): string => words(stem(file)).replace(/train(ing)?|test(ing)?/, "");

async function readAll(db: Database, { tables }: Listing, given: GivenTables) {
  const flagged = (["train", "labels", "test", "sample"] as const).flatMap((role) => {
    const path = given[role];
    return path === undefined || path === NONE || isFolder(path) ? [] : { file: resolve(path), role };
  });
  const all: Table[] = [];
  const faults: { file: string; role: Role; error: UserFault }[] = [];
  for (const entry of [...flagged, ...tables.filter(({ file }) => !flagged.some((other) => other.file === file))]) {
    const { file, role } = entry;
    const request = { ...given, names: given.targets ?? [] };
    try {
      const head = await (role === "sample"
        ? withSample(db, file, given, (source) => glance(db, source))
        : withSource(db, file, request, (source) => glance(db, source)));
      all.push({ ...head, role });
    } catch (error) {
      if (!(error instanceof UserFault) || flagged.some((other) => other === entry)) throw error;
      faults.push({ file, role, error });
    }
  }
  return { all, faults };
}

/** An id, and one answer for every row. */
function looksLikeSample({ cells, columns }: Table): boolean {
  return (
    columns[0].length > 2 &&
    cells.length > 1 &&
    areDistinct(cells[0]) &&
    cells.slice(1).every(({ length }) => length <= 1)
  );
}

/** Whether `test` could be rows of `train` without their labels: it has few other columns, and a fair part of those. */
function isLike(test: Table, train: Table): boolean {
  const names = test.names.filter((name) => !isUnnamed(name));
  const shared = names.filter((name) => has(train, name)).length;
  const least = test.role === "test" ? 1 : (train.names.length - 1) / 2;
  return shared >= least && names.length - shared <= Math.min(shared - 1, 1 + names.length / 10);
}
