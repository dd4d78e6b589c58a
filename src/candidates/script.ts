import { readFileSync } from "node:fs";
import { shipped } from "../paths.ts";

/** The scripts in src/python/candidates. */
export type Family =
  | "catboost_gpu"
  | "catboost_trees"
  | "extra_trees"
  | "gaussian_process"
  | "image_embeddings"
  | "lightgbm_trees"
  | "linear"
  | "mlp"
  | "mlp_gpu"
  | "ngrams"
  | "pixels"
  | "text_embeddings"
  | "xgboost_gpu";

const READ_TEXT_FILES = "\n\nfrom nightfit_lib.text_files import read_text_files\n\nread_text_files(globals())\n";

/** With `textFiles` it reads the column of paths as a column of text. */
export function candidateScript(family: Family, textFiles = false): string {
  const source = readFileSync(shipped("src/python/candidates", `${family}.py`), "utf8");
  return source.replaceAll("\r\n", "\n") + (textFiles ? READ_TEXT_FILES : "");
}
