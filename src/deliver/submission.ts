import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { CsvError, parse } from "csv-parse";
import { UserFault } from "../faults.ts";
import type { Task } from "../journal/events.ts";
import { shortPath } from "../paths.ts";
import { storedFacts } from "../problem/stored.ts";
import { counted, oneLine } from "../text.ts";

/** Ids are compared among this many rows, which keeps the memory small. */
const MOST_IDS = 2_000_000;
const NO_NUMBER = /^\s*(nan|[-+]?inf(inity)?)\s*$/i;

const LAYOUT = { bom: true, skip_empty_lines: true, record_delimiter: ["\r\n", "\n", "\r"] };

interface Survey {
  header: string[];
  rows: number;
  /** The first data row of each kind, from 1. */
  blank?: number;
  notNumber?: number;
  repeated?: number;
  varies: boolean;
}

/** Refuses what Kaggle would, since a day has few submissions. Gives the rows, and warnings of what may be meant. */
export async function checkSubmission(file: string, folder: string, task: Task) {
  const { header, rows, blank, notNumber, repeated, varies } = await survey(file);
  const wanted = await expected(folder, task);
  const name = shortPath(file);
  const columns = (names: string[]) => oneLine(names.join(", "), 200);
  const fault = [
    rows === 0 && "has no rows. Look at the run's warnings.",
    header.length < 2 && "has one column, and Kaggle needs an id beside the prediction. Add the sample submission's.",
    header.includes("") && "has a column with no name, as pandas writes its index. Remove that column.",
    wanted.header &&
      header.toSorted().join().toLowerCase() !== wanted.header.toSorted().join().toLowerCase() &&
      `has the columns ${columns(header)}, and the sample submission has ${columns(wanted.header)}. Make them the same.`,
    wanted.rows !== undefined &&
      rows !== wanted.rows &&
      `has ${counted(rows, "row")}, and there are ${wanted.rows} to predict. Give each of them one row.`,
    notNumber && `holds NaN or infinity in data row ${notNumber}. Put a prediction there.`,
    blank && wanted.filled && `has a blank cell in data row ${blank}. Fill it.`,
  ].find(Boolean);
  if (fault) throw new UserFault(`Nothing was sent: ${name} ${fault}`);
  const warnings = [
    blank && `has a blank cell in data row ${blank}.`,
    repeated && `repeats an id in data row ${repeated}.`,
    rows > 1 && !varies && "predicts the same for every row.",
  ];
  return { header, rows, warnings: warnings.filter(Boolean).map((text) => `${name} ${text}`) };
}

async function expected(folder: string, task: Task): Promise<{ header?: string[]; rows?: number; filled?: true }> {
  if (task.mode === "verified") {
    const { schema, test } = storedFacts(folder);
    return { header: schema.layout?.map(({ name }) => name), rows: test?.count, filled: true };
  }
  const sample = task.data && "local" in task.data ? join(task.data.local, "sample_submission.csv") : "";
  // A sample that cannot be read is no fault of the submission's.
  return existsSync(sample) ? survey(sample).catch(() => ({})) : {};
}

async function survey(file: string): Promise<Survey> {
  const found: Survey = { header: [], rows: -1, varies: false };
  const ids = new Set<string>();
  let first: string | undefined;
  async function read(records: AsyncIterable<string[]>): Promise<void> {
    for await (const cells of records) {
      const row = ++found.rows;
      if (row === 0) {
        found.header = cells;
        continue;
      }
      const [id, ...answers] = cells;
      if (cells.some((cell) => cell.trim() === "")) found.blank ??= row;
      if (answers.some((cell) => NO_NUMBER.test(cell))) found.notNumber ??= row;
      if (ids.has(id)) found.repeated ??= row;
      if (ids.size < MOST_IDS) ids.add(id);
      first ??= answers.join();
      found.varies ||= answers.join() !== first;
    }
  }
  // Here, since decimal commas would otherwise fail the next line first.
  const on_record = (cells: string[], { records }: { records: number }): string[] => {
    if (records > 1 || cells.length > 1 || !/[;\t|]/.test(cells[0])) return cells;
    throw new UserFault(
      `Nothing was sent: ${shortPath(file)} is not separated by commas. Save it with commas and decimal points.`,
    );
  };
  await pipeline(createReadStream(file), parse({ ...LAYOUT, on_record }), read).catch((error) => {
    if (!(error instanceof CsvError)) throw error;
    throw new UserFault(
      `Nothing was sent: ${shortPath(file)} is not valid CSV. ${oneLine(error.message, 200)}. Mend that.`,
    );
  });
  return { ...found, rows: Math.max(0, found.rows) };
}
