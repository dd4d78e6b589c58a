import type { FileStore } from "../data/files/store.ts";
import type { DatasetOptions, Feature, FileColumn, Share } from "../data/table/types.ts";
import type { JoinedId } from "./contest/joined-id.ts";
import type { Forecast } from "./forecast/forecast.ts";
import type { Labels, Slicing, Target } from "./labels.ts";
import type { CustomMetric, Metric, Scorer, TaskKind } from "./metrics/catalog.ts";
import type { MetricFile } from "./metrics/user-file.ts";
import type { Output, SubmissionColumn } from "./outputs/output.ts";
import type { Related } from "./related/types.ts";
import type { Split } from "./scoring/split.ts";
import type { SplitChoice } from "./split-choice.ts";

/** What is learnt, and how it is judged. Code outside src/problem asks these, and never tests a kind or a metric's name. */
export interface Problem {
  inputs: Feature[];
  output: Output;
  scorer: Scorer;
  /** Deals the labelled rows to the folds and the sealed share. */
  splitter(options: { sealed: number; seed: number }): Split;
}

export interface ProblemOptions extends DatasetOptions {
  positive?: string;
  kind?: TaskKind;
  metric?: Metric;
  /** Under `--metric FILE.py`: what the file declares, and the file, which the data set then closes. */
  custom?: CustomMetric;
  metricFile?: MetricFile;
  /** It gives the metric, where it names one. */
  goal?: string;
  sample?: string;
  /** A table with the targets of `data`'s rows. */
  labels?: string;
}

/** Plain JSON: all that is needed to read a new file by the training file's rules. */
export interface Schema {
  features: Feature[];
  id: string | null;
  target: string;
  /** All the targets' columns, where there is more than one. Without `several` they spell one class, and are `classes`. */
  targets?: string[];
  /** Each of several targets. `target`, `kind` and `classes` are then the first one's. */
  several?: Target[];
  /** The column of the rows' weights. */
  weight?: string;
  kind: TaskKind;
  metric: Metric;
  custom?: CustomMetric;
  classes: string[];
  /** The training file stored its labels as strings, even those that look like numbers. */
  stringLabels?: boolean;
  /** How many columns the training file had, if it had no header. */
  width?: number;
  /** The layout of `--sample`, if one was given. */
  layout: SubmissionColumn[] | null;
  /** How the sample's id is made of a row's cells, where it is. */
  joinedId?: JoinedId;
  files?: FileColumn;
  forecast?: Forecast;
  related?: Related[];
}

export interface Predictions {
  /** A class index or a value for each row. Several targets' lie side by side, here and in `probabilities`. */
  predicted: Float64Array;
  /** Row-major, rows by classes; null for regression. */
  probabilities: Float64Array | null;
}

/** Rows to predict: the test file, or the file given to `nightfit predict`. */
export interface NewRows {
  count: number;
  warnings: string[];
  /** A data set's test rows share its store. */
  files: FileStore | null;
  /** Parquet with the schema's features, in the file's row order. */
  writeFeatures(path: string): Promise<void>;
  /** What these rows know of each related table. */
  writeTables(folder: string): Promise<void>;
  writeSubmission(path: string, predictions: Predictions): Promise<void>;
  /** For rows from `readRows`. A data set closes its own test rows. */
  close(): void;
}

/** A problem with its rows. */
export interface Dataset extends Problem {
  labels: Labels;
  target: string;
  metric: Metric;
  /** How the rows are split, and by which columns. Absent from tables that the first release stored. */
  splitting?: { split: SplitChoice; order?: string; group?: string };
  /** A few lines for the person: the rows, the task, the positive class, the split, the columns left out. */
  inferred: string;
  /** For the person, the test file's included. They may quote cells, so under `--share schema` they stay out of prompts. */
  warnings: string[];
  schema: Schema;
  test: NewRows | null;
  /** The files of the labelled rows and the test rows. */
  files: FileStore | null;
  /** Short Markdown for the model, computed on `rows` alone. */
  profile(rows: Int32Array, share: Share): Promise<string>;
  slicings(): Promise<Slicing[]>;
  /** A few labelled rows: the place of each in the training table, from 0, and its cell of each input as text. */
  cells(rows: ArrayLike<number>): Promise<{ place: number; cells: (string | null)[] }[]>;
  /** Parquet with the features of `rows`, in that order: DOUBLE, VARCHAR and TIMESTAMP columns, missing as null. */
  writeFeatures(path: string, rows: Int32Array): Promise<void>;
  /** What the training rows know of each related table. */
  writeTables(folder: string): Promise<void>;
  /** Keeps all that `loadDataset` needs, so that a resume needs no original file. */
  save(folder: string): Promise<void>;
  close(): void;
}

/** What goes with the table `unseen`. It holds the features, and as `kN` the cells that column N of the layout copies. */
export interface Unseen {
  count: number;
  layout: SubmissionColumn[];
  warnings: string[];
}

/** All of a data set but its two tables, `train` and `unseen`. */
export interface Contents {
  schema: Schema;
  labels: Labels;
  splitting: Dataset["splitting"];
  /** Each labelled row's place in `train`, which also holds the rows with no label. */
  places: Int32Array;
  test: Unseen | null;
  files: FileStore | null;
  metricFile?: MetricFile;
  inferred: string;
  warnings: string[];
}
