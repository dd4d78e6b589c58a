import type { Params } from "../journal/events.ts";
import { type Candidate, DENSE_CELLS, matrixSizes, type Shape } from "./shape.ts";

/** As in nightfit_lib/grams.py: the characters of a table that are read, and those that are also spelt out. */
const READ = 2e7;
const SPELT = 4e6;
/** The characters of a cell where the table does not say. */
const USUAL_LENGTH = 200;
const QUICK_CHARACTERS = 2e6;
/** A model for each class is too slow for more of them. */
const MOST_OUTPUTS = 200;

/** The candidates that read all of a table's text and sets. Where those are most of it, the first sets the floor. */
export function wordCandidates(shape: Shape): Candidate[] {
  const { curved, texts, outputs, prepare, tabular } = matrixSizes(shape);
  if (texts === 0) return [];
  const mostly = tabular < 1;
  const length = Math.max(20, shape.characters || texts * USUAL_LENGTH);
  const width = outputs * (shape.targets ?? 1);

  const ngrams = (idea: string, worth: number, params: Params): Candidate => ({
    family: "ngrams",
    idea: `N-grams of the text, ${idea}`,
    params,
    worth: width > MOST_OUTPUTS ? 0 : worth * (mostly ? 2 : 1),
    rows: Math.min(200_000, READ / length, DENSE_CELLS / (curved + width * (1 + 4 * texts))),
    fit: (n) => {
      const grams = 0.4 * n * length + (params.longest === 0 ? 0 : 3.5 * Math.min(SPELT, n * length));
      return prepare(n) + 0.1 + grams * (2e-7 + 2e-7 * width ** 0.5) + (params.trees ? 1e-4 * n * width ** 0.7 : 0);
    },
    settle: 0,
    joint: true,
  });
  const network = (idea: string, worth: number, effort: number, params: Params): Candidate => ({
    family: "sparse_mlp",
    idea: `A neural network on the words, ${idea}`,
    params,
    worth: worth * (mostly ? 2 : 0.5),
    rows: Math.min(200_000, READ / length, DENSE_CELLS / (curved + outputs)),
    fit: (n) => prepare(n) + effort * (0.5 + n * (1.5e-6 * length + 1e-6 * outputs)),
    settle: 0,
  });

  const quick = ngrams("quickly", mostly ? 1 : 0, { longest: 0 });
  return [
    { ...quick, rows: Math.min(quick.rows, Math.max(1000, QUICK_CHARACTERS / length / width)) },
    { ...ngrams("as written", 1.5, {}), early: true },
    ngrams("keeping case and masking digits", 1.2, { shapes: true, lean: 0.5, C: 0.5 }),
    ngrams("joined to the other columns by trees", mostly ? 0.4 : 0.8, { trees: true }),
    network("small", 1, 1, {}),
    network("wide", 0.6, 3, { width: 512, dropout: 0.8, epochs: 24 }),
  ].filter(({ worth }) => worth > 0);
}
