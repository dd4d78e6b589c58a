// Seeded tasks whose truth is known, for the tests and the benchmarks.
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { mersenne } from "pure-rand/generator/mersenne";
import { makeEvaluation, makeSplit, sealedRows } from "../../../src/problem/scoring/index.ts";

export function chance(seed) {
  const generator = mersenne(seed);
  const uniform = () => uniformFloat64(generator);
  const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  return { uniform, normal };
}

export function labelsOf(y, classes, more = {}) {
  return {
    kind: classes === 0 ? "regression" : classes === 2 ? "binary" : "multiclass",
    classes: Array.from({ length: classes }, (_, c) => `name${c}`),
    y: Float64Array.from(y),
    units: Int32Array.from(y, (_, row) => row),
    order: null,
    ...more,
  };
}

function probabilities(logits) {
  const odds = logits.map(Math.exp);
  const total = odds.reduce((a, b) => a + b);
  return odds.map((value) => value / total);
}

/** Rows with a hidden signal. Each `group` rows in a row share theirs, and their label too. */
export function world({ rows, classes, seed, signal = 1.5, group = 1 }) {
  const { uniform, normal } = chance(seed);
  const size = Math.max(1, classes);
  const hidden = new Float64Array(rows * size);
  const y = new Float64Array(rows);
  for (let row = 0; row < rows; row++) {
    if (row % group) {
      hidden.copyWithin(row * size, (row - 1) * size, row * size);
      y[row] = y[row - 1];
      continue;
    }
    const logits = Array.from({ length: size }, (_, c) => signal * normal() - c);
    hidden.set(logits, row * size);
    let draw = uniform();
    y[row] = classes
      ? probabilities(logits).findIndex((p, c) => {
          draw -= p;
          return draw < 0 || c === size - 1;
        })
      : Math.exp(2 + 0.3 * logits[0] + 0.3 * normal());
  }
  /** What a model predicts that sees the signal through `blur`, and favours later classes by `tilt`. */
  const model = (which, { blur = 0.5, tilt = 0, seed: own = 1 } = {}) => {
    const noise = chance(seed * 1009 + own).normal;
    const width = classes > 2 ? classes : 1;
    const out = new Float64Array(which.length * width);
    which.forEach((row, i) => {
      const logits = Array.from({ length: size }, (_, c) => hidden[row * size + c] + blur * noise() + tilt * c);
      out.set(classes ? probabilities(logits).slice(-width) : [Math.exp(2 + 0.3 * logits[0])], i * width);
    });
    return out;
  };
  return { labels: labelsOf(y, classes, { units: Int32Array.from(y, (_, row) => Math.floor(row / group)) }), model };
}

/** A world with its split. `attempt` gives a model's predictions for the folds and for the sealed rows. */
export function contest(metric, options) {
  const { labels, model } = world(options);
  const evaluation = makeEvaluation(labels, makeSplit(labels, { sealed: 0.15, seed: options.seed }), metric);
  const held = sealedRows(evaluation.split);
  const attempt = (how = {}) => ({
    oof: model(evaluation.rows, how),
    sealed: model(held, { ...how, seed: (how.seed ?? 1) + 500_000 }),
  });
  return { evaluation, attempt };
}

/** The predictions of one who has read the labels. */
export function copied({ y, width, labels }, sure = 1) {
  if (labels.kind === "regression") return y.slice();
  if (width === 1) return y.map((label) => (label ? sure : 1 - sure));
  return Float64Array.from({ length: y.length * width }, (_, i) =>
    y[Math.floor(i / width)] === i % width ? sure : (1 - sure) / (width - 1),
  );
}

export const CASES = [
  ["f1", 2],
  ["f1_macro", 2],
  ["f1_macro", 4],
  ["accuracy", 2],
  ["accuracy", 4],
  ["roc_auc", 2],
  ["roc_auc", 4],
  ["log_loss", 2],
  ["log_loss", 4],
  ["rmse", 0],
  ["mae", 0],
  ["rmsle", 0],
  ["r2", 0],
];
