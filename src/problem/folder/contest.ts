// A contest's folder, as the options that flags would have given.
import { basename, relative, resolve } from "node:path";
import { findRowFiles } from "../../data/files/discover.ts";
import { listSubfolders } from "../../data/files/folder.ts";
import { Database } from "../../data/table/database.ts";
import { findName, isUnnamed } from "../../data/table/names.ts";
import { withSource } from "../../data/table/source.ts";
import { listed, named, quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { shortPath } from "../../paths.ts";
import type { Metric } from "../metric.ts";
import { findMetric, namesMetric, readDescription } from "./description.ts";
import { Doubt } from "./doubt.ts";
import { askedFor, cellsOf, type Glance, has, hasFractions } from "./glance.ts";
import { findJoinedId, partsOf } from "./joined-id.ts";
import type { Listing } from "./listing.ts";
import { chooseTables, type GivenTables, sideless, type Table, type Tables } from "./tables.ts";
import { findTargets } from "./targets.ts";
import { unlabelledSql } from "./test-rows.ts";

/** What the flags say. Each overrules what would be found. */
export interface Given extends GivenTables {
  goal: string;
  metric?: string;
  weight?: string;
  files?: string;
  join?: string[];
  /** The columns that other flags name. */
  columns: string[];
  /** No cell may reach a prompt, and a description may quote some. */
  secret: boolean;
}

export interface Contest {
  data: string;
  labels?: string;
  test?: string;
  sample?: string;
  targets: string[];
  files?: string;
  drop: string[];
  joins: { file: string; test?: string; found: true }[];
  goal: string;
  /** The metric, or where it depends on the kind of target, words that name it. */
  metric?: Metric;
  scoring: string;
  /** A few lines for the person. */
  understood: string[];
}

const MOST_DESCRIBED = 20_000;

export function readContest(listing: Listing, given: Given, signal?: AbortSignal): Promise<Contest> {
  return Database.holding(async (db) => {
    const tables = await chooseTables(db, listing, given);
    const description = await readDescription(listing.descriptions);
    const rows = tables.train
      ? await tableRows(db, listing, { ...tables, train: tables.train }, given, description)
      : classRows(listing, tables, given);
    db.close();

    const name = (file: string) => (file.startsWith(listing.folder) && relative(listing.folder, file)) || shortPath(file);
    const names = (files: string[]) => listed(files.map(name));
    const { joins, unused } = sortOthers(tables, rows.targets, given);
    const { why, ...scoring } = chooseMetric(description, names(listing.descriptions), tables, rows.targets, given);
    const described = !given.goal && description !== "";
    const unread = [...tables.unreadable, ...listing.archives].filter((file) => !(rows.files && /\.zip$/i.test(file)));
    const { data, labels, test, targets, files, drop } = rows;
    const sample = tables.sample?.file;
    const predicted = test === data ? "its rows with no label" : test === sample ? "the sample's rows" : name(test ?? "");
    const understood = [
      [
        `Training on ${name(data)}${labels ? ` and ${name(labels)}` : ""}`,
        tables.train && files && !given.files && `, with the files ${files.includes("{") ? files : `of ${quoted(files)}`}`,
        `, to predict ${named(targets)}${test ? ` for ${predicted}` : ""}`,
        sample && `, in the layout of ${name(sample)}`,
        ".",
      ],
      [
        described && !given.secret && `The goal is ${names(listing.descriptions)}. `,
        described && given.secret && `--share schema keeps ${names(listing.descriptions)} from the chat; --goal gives it one. `,
        why,
      ],
      [drop.length > 0 && `Left out ${named(drop)}, which the rows to predict lack.`],
      [unused.length > 0 && `Not used, since labels or answers may be in them: ${names(unused)}. --join takes one.`],
      [unread.length > 0 && `Not read: ${names(unread)}. Unpack or mend any that is needed.`],
    ].flatMap((parts) => parts.filter(Boolean).join("").trim() || []);
    const goal = described && !given.secret ? description.slice(0, MOST_DESCRIBED).toWellFormed() : given.goal;
    return { ...rows, sample, joins, goal, ...scoring, understood };
  }, signal);
}

type Rows = Pick<Contest, "data" | "labels" | "test" | "targets" | "files" | "drop">;

function classRows({ folder, sides, archives }: Listing, { test, sample, unreadable }: Tables, given: Given): Rows {
  const packed = [...unreadable, ...archives].map((file) => basename(file));
  if (!sides.train || listSubfolders(sides.train).length < 2) {
    const fix = packed.length > 0 ? `Unpack or mend ${listed(packed)}` : "Name one with --train";
    throw new UserFault(
      `${shortPath(folder)} has no training table, and no train/ with a subfolder for each class.\n${fix}, or use --mode script with a chat.`,
    );
  }
  const asked = sample ? askedFor(sample) : [];
  return {
    data: sides.train,
    test: given.test ?? sides.test ?? test?.file,
    targets: given.targets ?? (asked.length === 1 ? asked : ["label"]),
    files: given.files ?? sample?.names.find((name) => !asked.includes(name)),
    drop: [],
  };
}

async function tableRows(
  db: Database,
  { folder, sides }: Listing,
  { train, labels, test, sample }: Tables & { train: Table },
  given: Given,
  description: string,
): Promise<Rows> {
  const flagged = given.columns.concat(given.weight ?? []);
  const taken = flagged.concat(labels ? train.names : []);
  const evidence = { labelled: labels ?? train, test, sample, description, taken };
  const targets = given.targets ?? (await findTargets(db, evidence, given));
  const inputs = train.names.filter((name) => findName(targets, name) < 0);
  const columns = inputs.map((name) => train.columns[train.names.indexOf(name)]);
  const found = given.files ? undefined : await findRowFiles(folder, { file: train.file, names: inputs, columns });
  const files = given.files ?? found?.files;
  const unseen = test ?? (sample && !given.test ? await listedRows(db, train, sample, targets[0], given) : undefined);
  const holdsFiles = (name: string) => name === found?.column || name === files || files?.includes(`{${name}}`);
  const lacking = inputs.filter((name) => unseen && !has(unseen, name) && !isUnnamed(name));
  if (!test && sample && !files && unseen && inputs.every((name) => !has(unseen, name))) {
    throw new UserFault(
      `${shortPath(folder)} has no test table, and the ids of ${basename(sample.file)} say nothing of their rows. Name one with --test.`,
    );
  }
  return {
    data: train.file,
    labels: labels?.file,
    test: unseen?.file ?? (given.test && resolve(given.test)) ?? (files && sides.test),
    targets,
    files,
    drop: lacking.filter((name) => findName(flagged, name) < 0 && !holdsFiles(name)),
  };
}

/** With no test table, the rows to predict are those of the training table that have no label, or else the sample's. */
function listedRows(db: Database, train: Table, sample: Glance, target: string, given: Given) {
  return withSource(db, train.file, { ...given, names: [target] }, async (source) => {
    const keys = sample.names.filter((name) => !askedFor(sample).includes(name));
    if (has(train, target) && has(train, keys[0] ?? "")) {
      const blank = `${source.from} WHERE ${unlabelledSql(source, target)} AND c${findName(train.names, keys[0])} = $1`;
      const [[count]] = await db.columns<number>(["count(*)"], blank, [sample.columns[sample.names.indexOf(keys[0])][0]]);
      if (count > 0) return train;
    }
    return { file: sample.file, names: [...keys, ...partsOf(await findJoinedId(db, sample, source, true, given))] };
  });
}

/** No table that holds a target, or goes by the name of answers, is an input unless the person asks for it. */
function sortOthers({ others, sample, train }: Tables, targets: string[], given: Given) {
  const outcomes = [...targets, ...(sample ? askedFor(sample) : []), "Usage"];
  const safe = (table: Table) => ["other", "train", "test"].includes(table.role) && !outcomes.some((name) => has(table, name));
  const joins = others.filter(safe).flatMap(({ file, role }): Contest["joins"] => {
    if (role === "other") return [{ file, found: true }];
    const twin = others.find((other) => other.role === "test" && safe(other) && sideless(other.file) === sideless(file));
    return role === "train" && twin ? [{ file, test: twin.file, found: true }] : [];
  });
  const used = joins.flatMap(({ file, test }) => [file, test]);
  const unused = others.filter(({ file, role }) => role !== "sample" && !used.includes(file)).map(({ file }) => file);
  return given.join || !train ? { joins: [], unused: [] } : { joins, unused };
}

/** A flag, then --goal, then the description, then the shape of the sample. */
function chooseMetric(description: string, file: string, tables: Tables, targets: string[], given: Given) {
  if (given.metric !== undefined || namesMetric(given.goal)) return { scoring: given.goal, why: "" };
  const found = findMetric(description, file, given.weight !== undefined);
  if (found) return { metric: found.metric, scoring: found.says, why: `The metric is from ${quoted(found.says, 120)}` };
  const { sample, test, train, labels = train } = tables;
  if (!sample) return { scoring: "", why: "" };
  const asked = askedFor(sample, test);
  const shown = cellsOf(sample, asked[0] ?? "");
  const values = targets.map((name) => (labels ? cellsOf(labels, name) : []));
  const flags = labels !== undefined && values.every((cells) => cells.every(([cell]) => /^[01](\.0)?$/.test(cell)));
  const why = "Nothing names a metric, so the sample's shape suggests one; --metric changes it.";
  const by = (scoring: string) => ({ scoring, why });
  if (asked.length > targets.length) return by("log loss");
  if (flags && targets.length > 1) {
    const oneClass = labels.columns[0].every(
      (_, row) => targets.filter((name) => Number(labels.columns[findName(labels.names, name)][row]) === 1).length === 1,
    );
    return by(oneClass ? "log loss" : "auc");
  }
  if (hasFractions(shown)) return by(values[0].length > 2 ? "rmse" : "auc");
  if (!flags || shown.length > 1) return by("accuracy");
  const question = `Nothing names a metric, and ${basename(sample.file)} could stand for labels or for probabilities.`;
  const fix = "Add --metric, such as roc_auc or log_loss for probabilities, or accuracy or f1 for labels.";
  throw new Doubt(question, "metric", ["roc_auc", "log_loss", "accuracy", "f1"], fix);
}
