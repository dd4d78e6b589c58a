import prettyMs from "pretty-ms";
import { fileKind } from "../data/files/folder.ts";
import type { Dataset } from "../problem/index.ts";
import { fitCount, foldRows, type Split, singleSplit } from "../problem/scoring/index.ts";
import { counted } from "../text.ts";

/** Up to so many rows, one split would be too noisy to rank attempts by, whatever five folds cost. */
const SMALL = { table: 50_000, files: 500 };
/** One ordinary fit's seconds for each row: boosted trees on a table's cells, and a small network on files. */
const PER_CELL = 1.5e-6;
const CELLS = { number: 1, category: 1, date: 6, text: 100, file: 0 };
const PER_FILE = { each: 5e-4, pixel: 2e-7, byte: 2e-8 };
/** A larger picture is scaled down to about this. */
const MOST_PIXELS = 224 * 224;

/** Five folds, or one split where five ordinary fits would take more than an attempt's `seconds`. */
export function chooseSplit(dataset: Dataset, options: { sealed: number; seed: number }, seconds: number): Split {
  const { labels } = dataset;
  const files = learntFiles(dataset);
  const split = dataset.splitter(options);
  if (labels.forecast || labels.y.length <= SMALL[files ? "files" : "table"]) return split;
  const trained = Array.from({ length: fitCount(split) }, (_, fold) => foldRows(split, fold).train.length);
  const needed = secondsPerRow(dataset) * trained.reduce((sum, rows) => sum + rows);
  const single = needed > seconds ? singleSplit(labels, split, options.seed) : undefined;
  if (!single) return split;
  const time = (value: number) => prettyMs(1000 * value, { unitCount: 2, secondsDecimalDigits: 0 });
  const warning =
    `Five folds would take about ${time(Math.ceil(needed))} and an attempt has ${time(seconds)}, so the whole run uses ` +
    `${singleInWords(single)}. A run with more --time and --attempt-time keeps five folds.`;
  return { ...single, warnings: [...single.warnings, warning] };
}

export function singleInWords(split: Split): string {
  const { train, valid } = foldRows(split, 0);
  return `one fixed validation split: ${counted(train.length, "row")} to train on, and ${counted(valid.length, "row")} to score`;
}

/** Files that no built-in candidate understands leave a table with other columns the table that it is. */
export function learntFiles({ files, schema, inputs }: Dataset): Dataset["files"] {
  return schema.files && inputs.length > 1 && fileKind(schema.files.extension) === "other" ? null : files;
}

function secondsPerRow(dataset: Dataset): number {
  const { inputs, output, labels } = dataset;
  const files = learntFiles(dataset);
  const cells = inputs.reduce((sum, { role }) => sum + CELLS[role], 0);
  const outputs = output.width(labels.classes.length);
  if (!files) return PER_CELL * (cells + 20) * outputs ** 0.8;
  const { pixels, bytes } = files.summary();
  return PER_CELL * cells + PER_FILE.each + PER_FILE.pixel * Math.min(pixels, MOST_PIXELS) + PER_FILE.byte * bytes;
}
