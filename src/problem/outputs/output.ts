import type { Labels } from "../labels.ts";
import type { Judged, Metric, Predictions, Scorer } from "../metrics/catalog.ts";
import type { Rule } from "./rule.ts";

/** A kind of output: all that differs between predicting two classes, many classes and a number. */
export interface Output {
  /** It takes the metrics that have this among their `kinds`. */
  scoredAs: Scorer["kinds"][number];
  defaultMetric: Metric;
  /** Its labels and predictions are values, and it has no classes. Otherwise they are class indices and probabilities. */
  continuous: boolean;
  /** Whether one class is the positive one, which `--positive` may choose. */
  hasPositive: boolean;
  /** How many numbers are predicted for a row. */
  width(classes: number): number;

  /** Refuses a column that cannot be of this kind. */
  check(column: TargetColumn): void;
  encode(column: TargetColumn, judged: Judged): Promise<Encoded>;
  /** The task in a few words, for the person. */
  describe(classes: string[]): string;
  /** The labels `y` in a line, for the model. It holds cell values only with `cells`. */
  profile(y: Float64Array, classes: string[], cells: boolean): string;
  /** What folds are balanced by. `units` is how many groups of rows there are to deal. */
  stratify(y: Float64Array, classes: number, units: number): { stratum: Int32Array; strata: number };

  /** Gives the best rule on all folds but one, or with -1 on all. */
  ruleChooser(folds: Folds, oof: Predictions): (without: number) => Rule;
  /** The one number of each row that the blend's loss depends on. That of a weighted mean is the weighted mean of these. */
  lossInput(folds: Folds, predictions: Predictions): Float64Array;
  /** The smooth loss of `base` with a `share` of `added` mixed in. Both are from `lossInput`. */
  blendLoss(folds: Folds, base: Float64Array, added: Float64Array, share: number): number;
  /** What the sealed rows are compared with the folds by, after `scale` is applied to labels and answers. */
  guard(metric: Metric, scorer: Scorer): { metric: Metric; scale(value: number): number };
  /** How wrong one answer is, and how a mean of that is worded. */
  rowError(scorer: Scorer): { name: string; of(answer: number, truth: number): number; show(mean: number): string };

  /** The submission's columns for a metric that reads probabilities. */
  probabilityColumns(target: string, classes: string[]): SubmissionColumn[];
}

/** One distinct value of the target: its spellings, the commonest first. */
export interface Class {
  spellings: string[];
  value: number | null;
  count: number;
}

/** The target's column as it was read. */
export interface TargetColumn {
  /** How a message about it starts. */
  subject: string;
  classes: Class[];
  /** The filled cells that are no numbers. */
  words: string[];
  /** `--positive`. */
  positive?: string;
  /** Each row's number, and the cells that could not be read as one. */
  numbers(): Promise<{ y: Float64Array; strays: string[] }>;
  /** Each row's index into `classes`. */
  indices(classes: Class[]): Promise<Float64Array>;
}

export interface Encoded {
  classes: string[];
  /** For every row of the table; NaN where it has no label. */
  y: Float64Array;
  warnings: string[];
}

/** The out-of-fold rows: fold 0's valid rows, then fold 1's, and so on. */
export interface Folds {
  labels: Labels;
  scorer: Scorer;
  /** Their numbers among the labelled rows. */
  rows: Int32Array;
  y: Float64Array;
  weights: Float64Array | null;
  width: number;
  /** Fold f is `y[starts[f]]` up to `y[starts[f + 1]]`. */
  starts: number[];
  /** Each class's unsealed rows. */
  counts: Float64Array;
  split: { rare: number[] };
}

/** `target`: which of several it is for. */
export type SubmissionColumn =
  /** `stem`: of a path, only the file's name without its extension. */
  | { name: string; holds: "copy"; of: string; stem?: boolean }
  | { name: string; holds: "position"; from: number }
  /** `labels`: the classes as the sample spells them, where it differs from the training file. */
  | { name: string; holds: "prediction"; labels?: string[]; target?: number }
  | { name: string; holds: "probability"; of: number; target?: number };
