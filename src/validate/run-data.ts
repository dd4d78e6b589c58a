import { existsSync, readFileSync } from "node:fs";
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { aligned, replaceFile, toBytes } from "../files.ts";
import type { VerifiedTask } from "../journal/events.ts";
import type { Dataset } from "../problem/index.ts";
import type { Labels } from "../problem/labels.ts";
import { type Evaluation, makeEvaluation, type Predictions, type Split, sealedRows } from "../problem/scoring/index.ts";
import { runFiles } from "../run-folder.ts";
import { chooseSplit } from "./holdout.ts";

/** A verified run's rows: how they are split and scored, and in which order the host has them. */
export interface RunData {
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

/**
 * With the stored split, so that no later release or budget splits a run differently; or else with a new one, not yet
 * stored, for attempts of `seconds`.
 */
export function openRunData(
  task: VerifiedTask,
  dataset: Dataset,
  seed: number,
  folder: string,
  seconds = Infinity,
): RunData {
  const { labels } = dataset;
  const { split, hostRows } = existsSync(runFiles(folder).splitFacts)
    ? readSplit(folder, labels.y.length)
    : { split: chooseSplit(dataset, { sealed: task.sealed, seed }, seconds), hostRows: shuffledRows(labels, seed) };
  return {
    task,
    dataset,
    folder,
    evaluation: makeEvaluation(labels, split, task.metric, dataset.scorer),
    hostRows,
    sealed: sealedRows(split),
  };
}

function readSplit(folder: string, count: number): { split: Split; hostRows: Int32Array } {
  const facts: Omit<Split, "fold"> = JSON.parse(readFileSync(runFiles(folder).splitFacts, "utf8"));
  const bytes = aligned(readFileSync(runFiles(folder).splitRows));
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
export function hostPositions({ hostRows }: RunData): Int32Array {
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

/** Stores the split, once. */
export function storeSplit({ folder, evaluation, hostRows }: RunData): void {
  const files = runFiles(folder);
  if (existsSync(files.splitFacts)) return;
  const { fold, ...facts } = evaluation.split;
  replaceFile(files.splitRows, toBytes(hostRows, fold));
  replaceFile(files.splitFacts, JSON.stringify(facts));
}
