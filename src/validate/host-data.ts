// The rows as a host has them, for table.py to read.
// Labels lie there only enciphered, each training set under its own key. A job gets its keys on stdin.
import { createHash, createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { renumber, where } from "../arrays.ts";
import { replaceFile, toBytes } from "../files.ts";
import { joinColumns } from "../problem/outputs/columns.ts";
import { joinedFiles } from "../problem/related/flag.ts";
import { fitCount, foldRows, SEALED } from "../problem/scoring/index.ts";
import { runFiles } from "../run-folder.ts";
import { learntFiles } from "./holdout.ts";
import { hostPositions, type RunData, storeSplit } from "./run-data.ts";

/** A fold's training rows, all but the sealed rows, or every row. */
export type TrainingSet = number | "unsealed" | "all";

function key({ folder }: RunData, set: TrainingSet): string {
  const path = runFiles(folder).labelsKey;
  if (!existsSync(path)) replaceFile(path, randomBytes(32));
  return createHmac("sha256", readFileSync(path)).update(String(set)).digest("hex");
}

/** Writes the labels of a set, whose rows are at these positions on the host, as table.py reads them. */
export function writeLabels(run: RunData, folder: string, set: TrainingSet, positions: Int32Array): void {
  const { evaluation, hostRows } = run;
  const { y, several = [{ y }], weights } = evaluation.labels;
  // A weight may give its row's label away, so it is kept with it.
  const columns = [...several.map((target) => target.y), ...(weights ? [weights] : [])];
  const picked = columns.map((values) => new Float64Array(positions).map((position) => values[hostRows[position]]));
  writeEnciphered(run, join(folder, `train-${set}.labels`), set, toBytes(joinColumns(picked, positions.length)));
}

/** Enciphers `bytes` in place, under a set's key. Each `use` of one key has its own key stream. */
export function writeEnciphered(run: RunData, path: string, set: TrainingSet, bytes: Buffer, use = ""): void {
  // Python's standard library has no cipher, but it has SHAKE-256, whose output serves as a key stream.
  const stream = createHash("shake256", { outputLength: bytes.length })
    .update(key(run, set) + use)
    .digest();
  for (let i = 0; i < bytes.length; i++) bytes[i] ^= stream[i];
  replaceFile(path, bytes);
}

/** Where the host has the rows of the set "unsealed". */
export function unsealedPositions({ hostRows, evaluation }: RunData): Int32Array {
  return where(hostRows.length, (position) => evaluation.split.fold[hostRows[position]] !== SEALED);
}

/** What a job needs to train on these sets: its stdin, and its plan's part for table.py. */
export function accessTo(run: RunData, sets: TrainingSet[]) {
  const { task, folder, dataset, evaluation } = run;
  const table = {
    keys: sets.map(String),
    loss: dataset.scorer.loss,
    classes: evaluation.labels.classes,
    targets: evaluation.labels.several?.map(({ name, classes }) => [name, classes]),
    weighted: evaluation.labels.weights && true,
    // These hold labels too, where the host is this machine.
    private: [
      task.data,
      ...joinedFiles(task.joins),
      ...[task.labels ?? [], task.contest?.folder ?? []].flat(),
      folder,
      ...(dataset.files?.origins ?? []),
    ],
  };
  return { stdin: sets.map((set) => key(run, set)).join(""), table };
}

/** Stores the split and writes the folder that becomes the jobs' `data/`, once. It holds no sealed label. */
export async function writeHostData(run: RunData): Promise<string> {
  const { folder, evaluation } = run;
  storeSplit(run);
  const data = runFiles(folder).hostData;
  if (!existsSync(data)) await writeTable(run, data);
  const positions = hostPositions(run);
  for (let fold = 0; fold < fitCount(evaluation.split); fold++) {
    if (!existsSync(join(data, `train-${fold}.labels`))) {
      const { train } = foldRows(evaluation.split, fold);
      writeLabels(run, data, fold, train.map((row) => positions[row]).sort());
    }
    await rm(join(data, plainLabels(fold)), { force: true });
  }
  return data;
}

/** Where the first release kept a fold's labels in `data/`, not enciphered. */
export function plainLabels(fold: number): string {
  return `train-${fold}.f64`;
}

async function writeTable(run: RunData, data: string): Promise<void> {
  const { dataset, evaluation, hostRows, task } = run;
  const part = `${data}.part`;
  await rm(part, { recursive: true, force: true });
  await mkdir(part);
  const write = (name: string, content: string | Buffer) => writeFile(join(part, name), content, { flush: true });
  const positions = hostPositions(run);
  const placed = (rows: Int32Array) => rows.map((row) => positions[row]).sort();
  await dataset.writeFeatures(join(part, "features.parquet"), hostRows);
  await dataset.files?.place(part);
  await dataset.writeTables(part);
  await write("sealed.i32", toBytes(placed(run.sealed)));
  for (let fold = 0; fold < fitCount(evaluation.split); fold++) {
    const { train, valid } = foldRows(evaluation.split, fold);
    await write(`train-${fold}.i32`, toBytes(placed(train)));
    await write(`valid-${fold}.i32`, toBytes(placed(valid)));
  }
  const { units, order } = evaluation.labels;
  const extras = {
    // The old numbers follow the file's order.
    ...(task.group === undefined ? {} : { groups: renumber(hostRows.map((row) => units[row])).of }),
    ...(order ? { order: hostRows.map((row) => order[row]) } : {}),
  };
  for (const [name, values] of Object.entries(extras)) await write(`${name}.i32`, toBytes(values));
  const features = dataset.schema.features.map(({ name, role }) => [name, role]);
  const media = learntFiles(dataset) !== null;
  const related = dataset.schema.related?.map(({ name, time, asOf }) => ({ name, time, asOf }));
  const facts = {
    features,
    related,
    media,
    metric: task.metric,
    extras: Object.keys(extras),
    forecast: dataset.schema.forecast,
  };
  await write("table.json", JSON.stringify(facts));
  await rename(part, data);
}
