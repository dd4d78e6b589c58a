import { existsSync, readFileSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import type { Dataset } from "../data/table/index.ts";
import { replaceFile } from "../files.ts";
import type { VerifiedTask } from "../journal/events.ts";
import type { Labels } from "../problem/labels.ts";
import { renumber } from "../problem/scoring/arrays.ts";
import {
  type Evaluation,
  fitCount,
  foldRows,
  makeEvaluation,
  type Predictions,
  type Split,
  sealedRows,
} from "../problem/scoring/index.ts";
import { aligned, toBytes } from "./bytes.ts";
import { chooseSplit } from "./holdout.ts";
import { writeLabels } from "./labels.ts";
import { hostDataFolder } from "./runner.ts";

/** A run's rows: how they are split, and in which order the host has them. */
export interface Layout {
  task: VerifiedTask;
  dataset: Dataset;
  /** The run's folder. */
  folder: string;
  evaluation: Evaluation;
  /** The labelled row at each position on the host. */
  hostRows: Int32Array;
  /** The sealed rows, in the host's order of predicting them. */
  sealed: Int32Array;
}

/** Where verified mode keeps a file of its own in the run's folder. */
export function kept(folder: string, ...parts: string[]): string {
  return join(folder, "verified", ...parts);
}

/**
 * The stored layout, so that no later release or budget splits a run differently; or else a new one, not yet stored,
 * for attempts of `seconds`.
 */
export function openLayout(
  task: VerifiedTask,
  dataset: Dataset,
  seed: number,
  folder: string,
  seconds = Infinity,
): Layout {
  const { labels } = dataset;
  const { split, hostRows } = existsSync(kept(folder, "split.json"))
    ? readSplit(folder, labels.y.length)
    : { split: chooseSplit(dataset, { sealed: task.sealed, seed }, seconds), hostRows: shuffledRows(labels, seed) };
  return {
    task,
    dataset,
    folder,
    evaluation: makeEvaluation(labels, split, task.metric),
    hostRows,
    sealed: sealedRows(split),
  };
}

function readSplit(folder: string, count: number): { split: Split; hostRows: Int32Array } {
  const facts: Omit<Split, "fold"> = JSON.parse(readFileSync(kept(folder, "split.json"), "utf8"));
  const bytes = aligned(readFileSync(kept(folder, "split.bin")));
  return { split: { ...facts, fold: new Int8Array(bytes, 4 * count) }, hostRows: new Int32Array(bytes, 0, count) };
}

/** Files are often sorted by their target. Under `--order` only the ties stay shuffled. */
function shuffledRows({ y, order }: Labels, seed: number): Int32Array {
  const random = xoroshiro128plus(seed ^ 0x5eed);
  const rows = new Int32Array(y.length);
  for (let row = 0; row < rows.length; row++) {
    const other = uniformInt(random, 0, row);
    rows[row] = rows[other];
    rows[other] = row;
  }
  return order ? rows.sort((a, b) => order[a] - order[b]) : rows;
}

/** Every row's position on the host. */
export function hostPositions({ hostRows }: Layout): Int32Array {
  const positions = new Int32Array(hostRows.length);
  for (let position = 0; position < hostRows.length; position++) positions[hostRows[position]] = position;
  return positions;
}

/** Predictions come in the order of host positions: for each of `rows`, which of them is its own. */
export function denseRanks(rows: Int32Array, positions: Int32Array): Int32Array {
  const rankAt = new Int32Array(positions.length);
  const sorted = rows.map((row) => positions[row]).sort();
  for (let rank = 0; rank < sorted.length; rank++) rankAt[sorted[rank]] = rank;
  return rows.map((row) => rankAt[positions[row]]);
}

/** Predictions in the host's order, as those of the rows with these ranks. */
export function inRowOrder(values: Predictions, ranks: Int32Array): Predictions {
  const width = values.length / ranks.length;
  return values.map((_, i) => values[ranks[Math.floor(i / width)] * width + (i % width)]);
}

/** Stores the layout and writes the folder that becomes the jobs' `data/`, once. It holds no sealed label. */
export async function writeHostData(layout: Layout): Promise<string> {
  const { folder, evaluation, hostRows } = layout;
  if (!existsSync(kept(folder, "split.json"))) {
    const { fold, ...facts } = evaluation.split;
    replaceFile(kept(folder, "split.bin"), toBytes(hostRows, fold));
    replaceFile(kept(folder, "split.json"), JSON.stringify(facts));
  }
  const data = hostDataFolder(folder);
  if (!existsSync(data)) await writeTable(layout, data);
  const positions = hostPositions(layout);
  for (let fold = 0; fold < fitCount(evaluation.split); fold++) {
    if (!existsSync(join(data, `train-${fold}.labels`))) {
      const { train } = foldRows(evaluation.split, fold);
      writeLabels(layout, data, fold, train.map((row) => positions[row]).sort());
    }
    await rm(join(data, plainLabels(fold)), { force: true });
  }
  return data;
}

/** Where the first release kept a fold's labels in `data/`, not enciphered. */
export function plainLabels(fold: number): string {
  return `train-${fold}.f64`;
}

async function writeTable(layout: Layout, data: string): Promise<void> {
  const { dataset, evaluation, hostRows, task } = layout;
  const part = `${data}.part`;
  await rm(part, { recursive: true, force: true });
  await mkdir(part);
  const write = (name: string, content: string | Buffer) => writeFile(join(part, name), content, { flush: true });
  const positions = hostPositions(layout);
  const placed = (rows: Int32Array) => rows.map((row) => positions[row]).sort();
  await dataset.writeFeatures(join(part, "features.parquet"), hostRows);
  await dataset.files?.place(part);
  await write("sealed.i32", toBytes(placed(layout.sealed)));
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
  const facts = { features, metric: task.metric, extras: Object.keys(extras) };
  await write("table.json", JSON.stringify(facts));
  await rename(part, data);
}
