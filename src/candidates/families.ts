import { readFileSync } from "node:fs";
import { shipped } from "../paths.ts";

/** The scripts in src/python/candidates. */
export type Family =
  | "catboost_gpu"
  | "catboost_trees"
  | "chronos_forecasts"
  | "exponential_smoothing"
  | "extra_trees"
  | "gaussian_process"
  | "image_embeddings"
  | "joint"
  | "lag_trees"
  | "lightgbm_trees"
  | "linear"
  | "mlp"
  | "mlp_gpu"
  | "ngrams"
  | "pixels"
  | "seasonal_naive"
  | "smoothed_seasons"
  | "spectra"
  | "sparse_mlp"
  | "text_embeddings"
  | "textures"
  | "xgboost_gpu";

const READ_TEXT_FILES = "\n\nfrom nightfit_lib.text_files import read_text_files\n\nread_text_files(globals())\n";

/** Ends a script, to learn grades as a number. */
export const AS_GRADES = "\n\nfrom nightfit_lib.grades import as_grades\n\nas_grades(globals())\n";

/** Ends a script for one target, to fit it once for each of several. */
export const FOR_EACH_TARGET = "\n\nfrom nightfit_lib.targets import for_each_target\n\nfor_each_target(globals())\n";

/** With `textFiles` it reads the column of paths as a column of text. */
export function candidateScript(family: Family, textFiles = false): string {
  const source = readFileSync(shipped("src/python/candidates", `${family}.py`), "utf8");
  return source.replaceAll("\r\n", "\n") + (textFiles ? READ_TEXT_FILES : "");
}
