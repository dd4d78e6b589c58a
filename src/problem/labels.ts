import type { Forecast } from "./forecast/forecast.ts";
import type { TaskKind } from "./metrics/catalog.ts";

/** One column to predict. */
export interface Target {
  name: string;
  kind: TaskKind;
  classes: string[];
  /** The training file stored its labels as strings, even those that look like numbers. */
  stringLabels?: boolean;
}

/** The labelled rows, as scoring needs them. Rows with a blank target are already left out. */
export interface Labels {
  kind: TaskKind;
  /** The user's spellings, by class index; the positive one of two is at 1. Empty for regression. */
  classes: string[];
  /** A class index or a value for each row. */
  y: Float64Array;
  /** Rows with the same number stay on one side of every split: repeated rows, and rows of one `--group`. */
  units: Int32Array;
  /** Each row's rank under `--order`; equal values have equal ranks. */
  order: Int32Array | null;
  /** Then `order` counts steps, and `units` are the series, or all one where those are few. */
  forecast?: Forecast;
  /** Under `--weight`: one for each row, above 0. */
  weights?: Float64Array;
  /** Each of several targets. `kind`, `classes` and `y` are then those of the one that the split is checked on. */
  several?: (Target & { y: Float64Array })[];
}

/** A way to cut the rows into a few parts, for finding where a model is weak. */
export interface Slicing {
  column: string;
  /** What each part is, such as `= male`, `under 18` or `blank`. These hold cell values. */
  parts: string[];
  /** Each row's index into `parts`. */
  of: Uint8Array;
}
