// Every metric, with all that is known of it. The command line's help loads this file, so it imports only arithmetic.
import { countBelow, sum, tabulate, where } from "../arrays.ts";
import type { TaskKind } from "./outputs/kinds.ts";

export type { TaskKind };

/** Row-major, `width` numbers a row: a value, the positive class's probability, or one probability for each of 3+ classes. */
export type Predictions = Float32Array | Float64Array;

export interface Measure {
  score: number;
  /** How far each row moves the score, to first order. They sum to 0, and their squares to the score's variance. */
  influence: Float64Array;
}

export interface Scorer {
  better: "higher" | "lower";
  min: number;
  max: number;
  kinds: readonly ("binary" | "multiclass" | "regression")[];
  /** How people name it, in a text of lower-case words with single spaces between them. */
  named: RegExp;
  /** What comes before its name where that may be everyday speech. */
  everyday?: RegExp;
  /** What `measure` is given: the chosen class indices, or the predictions as they are. */
  reads: "classes" | "probabilities" | "values";
  /** As scikit-learn computes it. */
  measure(y: Float64Array, given: Predictions, width: number): Measure;
  /** The notebook's Python for it, with one function of `sklearn.metrics`. */
  sklearn: string;
  /** The same with a column for each class, where that differs. */
  sklearnPerClass?: string;
  /** What the built-in candidates train for and a blend minimises. Scripts get it as `context.loss`. */
  loss: "log" | "squared" | "absolute" | "squared_log";
  /** What the threshold or the class weights are chosen to maximise. Without it the likeliest class is the answer. */
  tuneRule?(counts: Tally): number;
  /** The rows that decide a score with bounds, where not all do alike. They set its interval when it shows no noise. */
  restsOn?: "positives" | "classes";
  /** A small class that was always missed shows no noise, but counts as much as any other. */
  hidesNoise?: boolean;
}

const SHARE = { better: "higher", min: 0, max: 1 } as const;
const ERROR = { better: "lower", min: 0, max: Infinity } as const;
const OF_CLASSES = { kinds: ["binary", "multiclass"], reads: "classes", loss: "log" } as const;
const OF_PROBABILITIES = { ...OF_CLASSES, reads: "probabilities" } as const;
const OF_VALUES = { kinds: ["regression"], reads: "values", loss: "squared" } as const;

const DEFINED = {
  f1: {
    ...SHARE,
    ...OF_CLASSES,
    kinds: ["binary"],
    named: /(?<!macro (averaged? )?)\bf ?(1|score|measure)\b(?! (score )?macro)/,
    measure: (y, given, width) => f1(y, given, width, (c) => c === 1),
    sklearn: "f1_score(truth, decide(predictions))",
    tuneRule: (counts) => classF1(counts, 1),
    restsOn: "positives",
  },
  f1_macro: {
    ...SHARE,
    ...OF_CLASSES,
    named: /\bf ?(1|score|measure)\b/,
    measure: (y, given, width) => f1(y, given, width, () => true),
    sklearn: 'f1_score(truth, decide(predictions), average="macro")',
    tuneRule: macroF1,
    restsOn: "classes",
    hidesNoise: true,
  },
  accuracy: {
    ...SHARE,
    ...OF_CLASSES,
    named: /(?<!balanced )\baccuracy\b/,
    everyday: /\bwith (\w+ ){0,3}$/,
    measure: (y, given) => mean(tabulate(y.length, (i) => (given[i] === y[i] ? 1 : 0))),
    sklearn: "accuracy_score(truth, decide(predictions))",
  },
  roc_auc: {
    ...SHARE,
    ...OF_PROBABILITIES,
    named: /\b(roc ?auc|(?<!pr )auc|auroc|area under (the )?(roc|curve|receiver))\b/,
    measure: auc,
    sklearn: "roc_auc_score(truth, predictions)",
    sklearnPerClass: "np.mean([roc_auc_score(truth == k, predictions[:, k]) for k in np.unique(truth)])",
    restsOn: "classes",
  },
  log_loss: {
    ...ERROR,
    ...OF_PROBABILITIES,
    named: /\b(log(arithmic)? ?loss|cross entropy)\b/,
    measure: (y, given, width) =>
      mean(chanceOfTruth(y, given, width).map((p) => -Math.log(Math.max(p, Number.EPSILON)))),
    sklearn: "log_loss(truth, predictions, labels=range(len(CLASSES)))",
  },
  rmse: {
    ...ERROR,
    ...OF_VALUES,
    named: /\b(r?mse|(root )?mean squared? error)\b/,
    measure: (y, given) => root(mean(tabulate(y.length, (i) => (given[i] - y[i]) ** 2))),
    sklearn: "root_mean_squared_error(truth, decide(predictions))",
  },
  mae: {
    ...ERROR,
    ...OF_VALUES,
    named: /\b(mae|mean absolute error)\b/,
    measure: (y, given) => mean(tabulate(y.length, (i) => Math.abs(given[i] - y[i]))),
    sklearn: "mean_absolute_error(truth, decide(predictions))",
    loss: "absolute",
  },
  rmsle: {
    ...ERROR,
    ...OF_VALUES,
    named: /\b(r?msle|(root )?mean squared? log(arithmic)? error)\b/,
    measure: (y, given) =>
      root(mean(tabulate(y.length, (i) => (Math.log1p(Math.max(0, given[i])) - Math.log1p(y[i])) ** 2))),
    sklearn: "root_mean_squared_log_error(truth, decide(predictions))",
    loss: "squared_log",
  },
  r2: {
    ...OF_VALUES,
    better: "higher",
    min: -Infinity,
    max: 1,
    named: /\b(r ?2|r squared?|coefficient of determination)\b/,
    measure: r2,
    sklearn: "r2_score(truth, decide(predictions))",
  },
} satisfies Record<string, Scorer>;

export type Metric = keyof typeof DEFINED;
export const METRICS: Record<Metric, Scorer> = DEFINED;
export const METRIC_NAMES = Object.keys(METRICS) as [Metric, ...Metric[]];

/** What script mode asks for until a script prints a score of its own choosing. */
export const FALLBACK_METRIC: Metric = "f1";

/**
 * The first metric that a goal asks for, of those that suit the task. With no `kind` the task is unknown: only a goal
 * that names one metric then settles it, and "with good accuracy" is taken as everyday speech.
 */
export function metricInGoal(goal: string, kind?: Scorer["kinds"][number]): Metric | undefined {
  const text = goal
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, " ");
  const found = new Map<number, Metric>();
  for (const metric of METRIC_NAMES) {
    const { kinds, named, everyday } = METRICS[metric];
    const at = text.search(named);
    const before = text.slice(Math.max(0, at - 40), at);
    const meant = (kind || !everyday?.test(before)) && !/\b(not|than|instead of) (the |by )?$/.test(before);
    if (at >= 0 && meant && !found.has(at) && (!kind || kinds.includes(kind))) found.set(at, metric);
  }
  return kind || found.size === 1 ? found.get(Math.min(...found.keys())) : undefined;
}

/** How much better `score` is than `other`; negative where it is worse. */
export function gain(metric: Metric, score: number, other: number): number {
  return METRICS[metric].better === "higher" ? score - other : other - score;
}

/** How far a score is from perfect. */
export function distanceFromPerfect(metric: Metric, score: number): number {
  const { better, min, max } = METRICS[metric];
  return better === "higher" ? max - score : score - min;
}

/** The probability given to each row's true class. Rows are scaled to sum to 1, so that inflating them gains nothing. */
export function chanceOfTruth(y: Float64Array, predictions: Predictions, width: number): Float64Array {
  const chances = new Float64Array(y.length);
  for (let i = 0; i < y.length; i++) {
    if (width === 1) {
      const p = Math.min(1, Math.max(0, predictions[i]));
      chances[i] = y[i] === 1 ? p : 1 - p;
    } else {
      let total = 0;
      for (let c = 0; c < width; c++) total += Math.max(0, predictions[i * width + c]);
      chances[i] = total > 0 ? Math.max(0, predictions[i * width + y[i]]) / total : 1 / width;
    }
  }
  return chances;
}

/** For each class: its rows, the rows given it, and the rows rightly given it. */
export interface Tally {
  actual: Float64Array;
  chosen: Float64Array;
  right: Float64Array;
}

export function tally(y: Float64Array, given: Predictions, classes: number): Tally {
  const [actual, chosen, right] = [0, 1, 2].map(() => new Float64Array(classes));
  for (let i = 0; i < y.length; i++) {
    actual[y[i]]++;
    chosen[given[i]]++;
    if (given[i] === y[i]) right[y[i]]++;
  }
  return { actual, chosen, right };
}

export function classF1({ actual, chosen, right }: Tally, c: number): number {
  return (2 * right[c]) / (actual[c] + chosen[c] || 1);
}

/** The mean F1 of the classes that occur or are chosen. */
function macroF1(counts: Tally): number {
  let [total, seen] = [0, 0];
  for (let c = 0; c < counts.actual.length; c++) {
    total += classF1(counts, c);
    if (counts.actual[c] + counts.chosen[c] > 0) seen++;
  }
  return total / Math.max(1, seen);
}

function f1(y: Float64Array, given: Predictions, width: number, counts: (c: number) => boolean): Measure {
  const { actual, chosen, right } = tally(y, given, Math.max(2, width));
  const sizes = actual.map((rows, c) => (counts(c) ? rows + chosen[c] : 0));
  const counted = Math.max(1, sizes.filter((size) => size > 0).length);
  const weights = sizes.map((size) => (size > 0 ? 1 / size / counted : 0));
  const scores = sizes.map((size, c) => (size > 0 ? (2 * right[c]) / size : 0));
  const influence = tabulate(y.length, (i) => {
    const hit = given[i] === y[i] ? 2 : 0;
    return (hit - scores[y[i]]) * weights[y[i]] - scores[given[i]] * weights[given[i]];
  });
  return { score: sum(scores) / counted, influence };
}

/** One class against the rest, averaged over the classes that occur; 0.5 where only one does. Influences are DeLong's. */
function auc(y: Float64Array, predictions: Predictions, width: number): Measure {
  const influence = new Float64Array(y.length);
  const areas: number[] = [];
  const places = new Float64Array(y.length);
  for (let column = 0; column < width; column++) {
    const label = width === 1 ? 1 : column;
    const positives = where(y.length, (i) => y[i] === label);
    const negatives = y.length - positives.length;
    if (positives.length === 0 || negatives === 0) continue;
    const sorted = tabulate(positives.length, (i) => predictions[positives[i] * width + column]).sort();
    // A row's place is the share of the other side that it is rightly ordered against, a tie counting half.
    const beaten = new Float64Array(sorted.length + 1);
    let area = 0;
    for (let i = 0; i < y.length; i++) {
      const value = predictions[i * width + column];
      const below = countBelow(sorted, value);
      places[i] = below;
      if (y[i] === label) continue;
      const notAbove = sorted[below] === value ? countBelow(sorted, value, true) : below;
      beaten[below] += 0.5;
      beaten[notAbove] += 0.5;
      places[i] = 1 - (below + notAbove) / 2 / sorted.length;
      area += places[i];
    }
    area /= negatives;
    for (let i = 1; i < beaten.length; i++) beaten[i] += beaten[i - 1];
    for (let i = 0; i < y.length; i++) {
      influence[i] +=
        y[i] === label ? (beaten[places[i]] / negatives - area) / sorted.length : (places[i] - area) / negatives;
    }
    areas.push(area);
  }
  if (areas.length === 0) return { score: 0.5, influence };
  return { score: sum(areas) / areas.length, influence: influence.map((value) => value / areas.length) };
}

function r2(y: Float64Array, values: Predictions): Measure {
  const centre = sum(y) / y.length;
  const errors = tabulate(y.length, (i) => (values[i] - y[i]) ** 2);
  const squares = y.map((value) => (value - centre) ** 2);
  const total = sum(squares);
  if (total === 0) return { score: sum(errors) === 0 ? 1 : 0, influence: squares };
  const ratio = sum(errors) / total;
  return { score: 1 - ratio, influence: errors.map((error, i) => (ratio * squares[i] - error) / total) };
}

function mean(values: Float64Array): Measure {
  const score = sum(values) / values.length;
  for (let i = 0; i < values.length; i++) values[i] = (values[i] - score) / values.length;
  return { score, influence: values };
}

function root({ score, influence }: Measure): Measure {
  const value = Math.sqrt(score);
  if (value > 0) for (let i = 0; i < influence.length; i++) influence[i] /= 2 * value;
  return { score: value, influence };
}
