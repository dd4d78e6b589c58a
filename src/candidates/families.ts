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
  | "ngrams"
  | "pixels"
  | "realmlp"
  | "seasonal_naive"
  | "smoothed_seasons"
  | "spectra"
  | "sparse_mlp"
  | "tabm"
  | "text_embeddings"
  | "text_tuning"
  | "textures"
  | "xgboost_gpu";

/** A call that ends a script, as `module.function` of nightfit_lib. A later one wraps the earlier ones. */
export type Ending = `${string}.${string}`;

/** Reads the column of paths as a column of text. */
export const READ_TEXT_FILES: Ending = "text_files.read_text_files";
/** Lets a script for a number learn grades. */
export const AS_GRADES: Ending = "grades.as_grades";
/** Fits a script for one target once for each of several. */
export const FOR_EACH_TARGET: Ending = "targets.for_each_target";

/** `more` is Python for the arguments after the script's globals. */
export function ending(call: Ending, ...more: string[]): string {
  const [module, name] = call.split(".");
  return `\n\nfrom nightfit_lib.${module} import ${name}\n\n${name}(${["globals()", ...more].join(", ")})\n`;
}

export function candidateScript(family: Family, endings: readonly Ending[] = []): string {
  const source = readFileSync(shipped("src/python/candidates", `${family}.py`), "utf8");
  return source.replaceAll("\r\n", "\n") + endings.map((call) => ending(call)).join("");
}
