import type { Params } from "../journal/events.ts";
import { OUTPUTS } from "../problem/outputs/index.ts";
import { type Candidate, DENSE_CELLS, matrixSizes, type Shape } from "./shape.ts";
import { wordCandidates } from "./text.ts";
import { inOrder, withGenerated, withPairs } from "./variants.ts";

const TREE_CELLS = 1e8;
const QUICK_CELLS = 300_000;
/** With more columns than this, trees look at fewer of them and at fewer cuts. */
const WIDE = 400;
/** Boosting grows a tree for each class, which is wasted on a table of text with more of them than this. */
const BOOSTED_CLASSES = 10;

/** The candidates that suit a table on any host. The first is the quick one that sets the floor. */
export function catalog(shape: Shape): Candidate[] {
  const { texts, outputs, tabular } = matrixSizes(shape);
  const [words, columns] = [wordCandidates(shape), [...columnCandidates(shape), ...orderedCandidates(shape)]];
  if (tabular === 1 || texts === 0) return [...columns, ...words];
  // These see only the commonest words of a text.
  if (texts === shape.roles.length) return words;
  const isBoosted = ({ family }: Candidate) => family === "lightgbm_trees" || family === "catboost_trees";
  return [...words, ...columns.filter((one) => outputs <= BOOSTED_CLASSES || !isBoosted(one))];
}

/** A class that is a number has much in common with its neighbours, which only a model of a number makes use of. */
function orderedCandidates(shape: Shape): Candidate[] {
  if (!shape.ordered || shape.classes < 3 || shape.targets) return [];
  return columnCandidates({ ...shape, kind: "regression", classes: 0 })
    .filter(({ idea }) =>
      /^(LightGBM, with random cuts|A Gaussian process, rough|Extra trees, with small leaves)$/.test(idea),
    )
    .map((candidate) => inOrder({ ...candidate, early: false, worth: Math.min(0.8, 2 * candidate.worth) }));
}

function columnCandidates(shape: Shape): Candidate[] {
  const { rows, kind } = shape;
  const { narrow, oneHot, curved, outputs, prepare, tabular } = matrixSizes(shape);
  const regression = OUTPUTS[kind].continuous;
  const small = rows < 10_000;
  const categories = shape.roles.filter((role) => role === "category").length;

  const lightgbm = (idea: string, worth: number, effort: number, params: Params): Candidate => ({
    family: "lightgbm_trees",
    idea: `LightGBM, ${idea}`,
    params: narrow > WIDE ? { ...params, max_bin: 31, feature_fraction: 0.2 } : params,
    worth: worth * tabular,
    rows: TREE_CELLS / (narrow + 4 * outputs),
    fit: (n) => prepare(n) + effort * outputs ** 0.8 * (0.05 + 1.5e-6 * n * (narrow + 20)),
    settle: 1.5,
  });
  const catboost = (idea: string, worth: number, effort: number, params: Params): Candidate => ({
    family: "catboost_trees",
    idea: `CatBoost, ${idea}`,
    params,
    worth: worth * tabular,
    rows: TREE_CELLS / (oneHot + 4 * outputs),
    fit: (n) => prepare(n) + effort * outputs ** 0.75 * (0.2 + 0.003 * oneHot + 1.5e-6 * n * (narrow + 40)),
    settle: 1,
  });
  const linear = (idea: string, worth: number, params: Params): Candidate => ({
    family: "linear",
    idea,
    params,
    worth: worth * tabular,
    rows: DENSE_CELLS / (curved + outputs) / (regression ? 4 : 1),
    fit: (n) => prepare(n) + 0.02 + n * curved * (regression ? 1e-9 * Math.min(n, curved) : 1e-7 * outputs ** 0.7),
    settle: regression ? 0 : 4,
  });
  const forest = (idea: string, worth: number, params: Params): Candidate => ({
    family: "extra_trees",
    idea: `Extra trees, ${idea}`,
    params,
    worth: worth * tabular,
    rows: Math.min(200_000, DENSE_CELLS / oneHot),
    fit: (n) => prepare(n) + 0.2 + 3e-6 * n * Math.log2(n) * oneHot ** 0.5 * (1 + outputs / 20),
    settle: 0.5,
  });
  const gaussian = (idea: string, worth: number, params: Params): Candidate => ({
    family: "gaussian_process",
    idea: `A Gaussian process, ${idea}`,
    params,
    worth: rows > 200_000 ? 0 : worth * tabular * Math.min(1, 20_000 / rows),
    rows: Math.min(30_000, DENSE_CELLS / oneHot),
    fit: (n) => {
      const part = n / Math.ceil(n / 6000);
      return prepare(n) + 0.15 + 0.001 * oneHot + n * (n * (1e-8 + 3e-11 * oneHot) + 1e-11 * part ** 2);
    },
    settle: 0,
  });
  const network = (idea: string, worth: number, effort: number, params: Params): Candidate => ({
    family: "mlp",
    idea: `Neural networks, ${idea}`,
    params,
    worth: worth * tabular,
    rows: DENSE_CELLS / (curved + outputs),
    fit: (n) => prepare(n) + effort * 4e-5 * Math.min(n, 50_000) ** 0.5 * (curved + outputs + 100),
    settle: 0,
  });

  const quick = lightgbm("quickly", 1, 0.3, {
    search: false,
    trees: 60,
    learning_rate: 0.1,
    num_leaves: small ? 8 : 31,
  });
  return [
    { ...quick, settle: 0, rows: Math.max(500, QUICK_CELLS / (narrow + 20) / outputs ** 0.8) },
    linear("A linear model on curves of the numbers", small ? 1 : 0.4, {}),
    lightgbm("shallow", small ? 0.7 : 0.4, 1, { num_leaves: 6, min_data_in_leaf: 10, feature_fraction: 0.3 }),
    {
      ...lightgbm("with random cuts", 1, 1.5, { num_leaves: 16, min_data_in_leaf: 5, extra_trees: true }),
      // Boosted trees are seldom far behind, and bear the chat's added columns best. On large tables they lead anyway.
      early: small && tabular === 1 && !shape.forecast,
    },
    lightgbm("deep", small ? 0.5 : 3, small ? 3 : 4, {
      num_leaves: 64,
      power: 0.5,
      learning_rate: small ? 0.03 : 0.05,
    }),
    lightgbm("nearly additive", small ? 0.5 : 0.15, 1.5, { num_leaves: 3, extra_trees: true, learning_rate: 0.06 }),
    catboost("of depth 6", 1.2, 1, {}),
    catboost("with its own handling of categories", categories >= 2 ? 1.5 : 0, 3 + Math.min(categories, 20) / 3, {
      native: true,
    }),
    catboost(small ? "of depth 4" : "of depth 8", 0.4, small ? 1 : 3, { depth: small ? 4 : 8, power: 0.5 }),
    gaussian("smooth", 1.5, { power: 0.5 }),
    gaussian("leaning on few columns", regression ? 1.2 : 0.5, { pull: 1 }),
    gaussian("rough", 0.3, { rough: true, ranked: 1, power: 0.5 }),
    forest("with small leaves", 0.7, {}),
    ...[
      gaussian("with uneven noise", 1.5, { pull: 1, uneven: true }),
      lightgbm("shallow", 1, 1, { num_leaves: 6, min_data_in_leaf: 10, feature_fraction: 0.3 }),
      forest("with small leaves", regression ? 0.3 : 1, {}),
    ].map((one) => withPairs(one, shape)),
    ...[
      lightgbm("with random cuts", small ? 1 : 2.5, 2, {
        num_leaves: small ? 24 : 64,
        min_data_in_leaf: 10,
        feature_fraction: 0.4,
        extra_trees: true,
      }),
      lightgbm("shallow", 0.4, 1, { num_leaves: 6, min_data_in_leaf: 10, feature_fraction: 0.2, power: 0.5 }),
      catboost("of depth 6", 0.7, 1, { rsm: 0.2 }),
      network("small", 0.4, 1, { bends: 2 }),
    ].map((one) => withGenerated(one, shape)),
    network("small", 1, 1, {}),
    network("wide", small ? 0.3 : 1, 4, {
      width: 128,
      depth: 3,
      nets: 6,
      dropout: 0.25,
      rate: 0.004,
      decay: 0.1,
      sparse: 0,
      steps: 20_000,
      bends: 10,
      power: 0.5,
    }),
  ].filter(({ worth }) => worth > 0);
}
