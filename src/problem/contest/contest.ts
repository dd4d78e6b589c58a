// A contest's folder, as the options that flags would have given.
import { basename, relative, resolve } from "node:path";
import { findRowFiles } from "../../data/files/discover.ts";
import { listSubfolders } from "../../data/files/folder.ts";
import { Database } from "../../data/table/database.ts";
import { findName, hasIdName, isUnnamed } from "../../data/table/names.ts";
import { withSource } from "../../data/table/source.ts";
import type { Join } from "../../data/table/types.ts";
import { listed, named, quoted } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { shortPath } from "../../paths.ts";
import { readDescription } from "./description.ts";
import { type Listing, NONE } from "./file-roles.ts";
import { askedFor, type Glance, has } from "./glance.ts";
import { findJoinedId, partsOf } from "./joined-id.ts";
import { metricOfDescription, metricOfSample, namesMetric, type Scoring } from "./metric.ts";
import { chooseTables, type GivenTables, sideless, type Table, type Tables } from "./tables.ts";
import { findTargets } from "./targets.ts";
import { unlabelledSql } from "./test-rows.ts";

/** What the flags say. Each overrules what would be found. */
export interface Given extends GivenTables {
  goal: string;
  metric?: string;
  weighted: boolean;
  files?: string;
  join?: string[];
  /** The columns that other flags name. */
  taken: string[];
  /** No cell may reach a prompt, and a description may quote some. */
  secret: boolean;
}

interface Rows {
  data: string;
  labels?: string;
  test?: string;
  targets: string[];
  files?: string;
  drop: string[];
}

export interface Contest extends Rows, Scoring {
  sample?: string;
  joins: Join[];
  goal: string;
  /** A few lines for the person. */
  understood: string[];
}

export function readContest(listing: Listing, given: Given, signal?: AbortSignal): Promise<Contest> {
  const name = (file: string) => (file.startsWith(listing.folder) && relative(listing.folder, file)) || shortPath(file);
  const names = (files: string[]) => listed(files.map(name));
  return Database.holding(async (db) => {
    const tables = await chooseTables(db, listing, given);
    const description = await readDescription(listing.descriptions);
    const described = names(listing.descriptions);
    const rows = tables.train
      ? await tableRows(db, listing, { ...tables, train: tables.train }, given, description)
      : classRows(listing, tables, given);
    const { data, labels, test, targets, files, drop } = rows;
    const scoring =
      given.metric !== undefined || namesMetric(given.goal)
        ? { scoring: given.goal, why: "" }
        : (metricOfDescription(description, described, given.weighted) ?? metricOfSample(tables, targets));
    db.close();

    const { joins, unused } = sortOthers(tables, targets, given);
    if (!tables.train && listing.sides.valid && test !== listing.sides.valid) unused.push(listing.sides.valid);
    const offered = !given.goal && description !== "";
    const unread = [...tables.unreadable, ...listing.archives].filter((file) => !(files && /\.zip$/i.test(file)));
    const sample = tables.sample?.file;
    const predicted =
      test === data ? "its rows with no label" : test === sample ? "the sample's rows" : name(test ?? "");
    const understood = [
      [
        `Training on ${name(data)}${labels ? ` and ${name(labels)}` : ""}`,
        tables.train &&
          files &&
          !given.files &&
          `, with the files ${files.includes("{") ? files : `of ${quoted(files)}`}`,
        `, to predict ${named(targets)}${test ? ` for ${predicted}` : ""}`,
        sample && `, in the layout of ${name(sample)}`,
        ".",
      ],
      [
        offered && !given.secret && `The goal is ${described}. `,
        offered && given.secret && `--share schema keeps ${described} from the chat; --goal gives it one. `,
        scoring.why,
      ],
      [drop.length > 0 && `Left out ${named(drop)}, which the rows to predict lack.`],
      [unused.length > 0 && `Not used, since answers may be there: ${names(unused)}.`],
      [unread.length > 0 && `Not read: ${names(unread)}. Unpack or mend any that is needed.`],
    ].flatMap((parts) => parts.filter(Boolean).join("").trim() || []);
    return {
      ...rows,
      ...scoring,
      sample,
      joins,
      goal: offered && !given.secret ? description : given.goal,
      understood,
    };
  }, signal);
}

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
    test: given.test ? resolve(given.test) : (sides.test ?? test?.file),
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
  const taken = given.taken.concat(labels ? train.names : []);
  const evidence = { labelled: labels ?? train, test, sample, description, taken };
  const targets = given.targets ?? (await findTargets(db, evidence, given));
  const inputs = train.names.filter((name) => findName(targets, name) < 0);
  const columns = inputs.map((name) => train.columns[train.names.indexOf(name)]);
  const found = given.files ? undefined : await findRowFiles(folder, { file: train.file, names: inputs, columns });
  const files = given.files === NONE ? undefined : (given.files ?? found?.files);
  const unseen = test ?? (sample && !given.test ? await listedRows(db, train, sample, targets[0], given) : undefined);
  const holdsFiles = (name: string) => name === found?.column || name === files || files?.includes(`{${name}}`);
  const lacking = inputs.filter((name) => unseen && !has(unseen, name) && !isUnnamed(name));
  const telling = inputs.filter((name) => !lacking.includes(name) && !hasIdName(name));
  if (!test && sample && !files && lacking.length > 0 && telling.length === 0) {
    throw new UserFault(
      `${shortPath(folder)} has no test table, and the ids of ${basename(sample.file)} say nothing of their rows. Name one with --test.`,
    );
  }
  return {
    data: train.file,
    labels: labels?.file,
    test: given.test ? resolve(given.test) : (unseen?.file ?? (files && sides.test)),
    targets,
    files,
    drop: lacking.filter((name) => findName(given.taken, name) < 0 && !holdsFiles(name)),
  };
}

/** With no test table, the rows to predict are those of the training table that have no label, or else the sample's. */
function listedRows(db: Database, train: Table, sample: Glance, target: string, given: Given) {
  const asked = askedFor(sample);
  const keys = sample.names.filter((name) => !asked.includes(name));
  return withSource(db, train.file, { ...given, names: [target] }, async (source) => {
    if (has(train, target) && has(train, keys[0])) {
      const blank = `${source.from} WHERE ${unlabelledSql(source, target)} AND c${findName(train.names, keys[0])} = $1`;
      const [[count]] = await db.columns<number>(["count(*)"], blank, [sample.columns[0][0]]);
      if (count > 0) return train;
    }
    return { file: sample.file, names: [...keys, ...partsOf(await findJoinedId(db, sample, source, true, given))] };
  });
}

/** No table that holds a target, or goes by the name of answers, is an input unless the person asks for it. */
function sortOthers({ others, sample, train }: Tables, targets: string[], given: Given) {
  if (given.join || !train) return { joins: [], unused: [] as string[] };
  const outcomes = [...targets, ...(sample ? askedFor(sample) : []), "Usage"];
  const safe = others.filter((table) => !outcomes.some((name) => has(table, name)));
  const joins = safe.flatMap(({ file, role }): Join[] => {
    if (role === "other") return [{ file, found: true }];
    const twin = safe.find((other) => other.role === "test" && sideless(other.file) === sideless(file));
    return role === "train" && twin ? [{ file, test: twin.file, found: true }] : [];
  });
  const used = joins.flatMap(({ file, test }) => [file, test]);
  const unused = others.filter(({ file, role }) => role !== "sample" && !used.includes(file)).map(({ file }) => file);
  return { joins, unused };
}
