// Every metric, with all that is known of it. The command line's help loads this file, so it imports only arithmetic.

import type { TaskKind } from "../outputs/kinds.ts";
import { balancedAccuracy, classF1, correlation, f1, kappa, macroF1, mcc, meanRecall, type Tally } from "./classes.ts";
import { type Measure, mean, type Predictions, type Rows, root } from "./measure.ts";
import { auc, averagePrecision, logLoss, reciprocalRank } from "./probabilities.ts";
import { meanLoss, r2, type ValueLoss } from "./values.ts";

export { classF1, tally } from "./classes.ts";
export { chanceOfTruth } from "./probabilities.ts";
export type { Measure, Predictions, Rows, Tally, TaskKind };

/** A name in `METRICS`, `map@K`, or the name of the user's file. */
export type Metric = string;

/** What is known of a metric without scoring anything. */
export interface MetricFacts {
  better: "higher" | "lower";
  min: number;
  max: number;
  kinds: readonly ("binary" | "multiclass" | "regression")[];
  /** What `measure` is given: the rule's classes or values, or else probabilities, of which a `ranking` needs only the order. */
  reads: "classes" | "values" | "probabilities" | "ranking";
  /**
   * What the built-in candidates train for and a blend minimises. Scripts get it as `context.loss`.
   * `ordinal` is the squared error of the expected grade.
   */
  loss: "log" | "ordinal" | ValueLoss;
  /** What the score says of a model, in plain words that follow its name. The user's own has none. */
  means?: string;
  /** The answer is this many classes, the likeliest first. */
  top?: number;
  /** Values higher or lower than `loss` would give may score better, so a rule moves them. */
  lopsided?: boolean;
}

export interface Scorer extends MetricFacts {
  /** As scikit-learn computes it. */
  measure(y: Float64Array, given: Predictions, width: number, rows?: Rows): Measure;
  /** The notebook's Python for it, over `truth`, `predictions`, `answers` and `weights`. The user's own has none. */
  sklearn?: string;
  /** The same with a column for each class, where that differs. */
  sklearnPerClass?: string;
  /** What the threshold or the class weights maximise: a function of the counts, or the score. Else the likeliest class is the answer. */
  tuneRule?: ((counts: Tally) => number) | "score";
  /** The rows that decide a score with bounds, where not all do alike. They set its interval when it shows no noise. */
  restsOn?: "positives" | "classes";
  /** A small class that was always missed shows no noise, but counts as much as any other. */
  hidesNoise?: boolean;
  /** It is the user's own, which is given several targets at once. */
  joint?: true;
  /** The text of the user's file. */
  source?: string;
}

interface BuiltIn extends Scorer {
  /** How people name it, in a text of lower-case words with single spaces between them. */
  named: RegExp;
  /** What comes before its name where that may be everyday speech. */
  everyday?: RegExp;
}

/** What a run records of the user's own metric. It is plain JSON, so a bound that it lacks is absent. */
export interface CustomMetric extends Pick<MetricFacts, "better" | "reads" | "loss" | "lopsided"> {
  min?: number;
  max?: number;
  /** It is a sum over the rows, and grows with their number. */
  total?: boolean;
  /** It counts some rows more, and the labels' weights are what it was seen to give them. */
  weighs?: boolean;
}

/** Whatever knows its metric: a task, a schema, a data set or an evaluation. */
export interface Judged {
  metric: Metric;
  custom?: CustomMetric;
  scorer?: Scorer;
}

const SHARE = { better: "higher", min: 0, max: 1 } as const;
const AGREEMENT = { better: "higher", min: -1, max: 1 } as const;
const ERROR = { better: "lower", min: 0, max: Infinity } as const;
const OF_CLASSES = { kinds: ["binary", "multiclass"], reads: "classes", loss: "log" } as const;
const OF_PROBABILITIES = { ...OF_CLASSES, reads: "probabilities" } as const;
const OF_VALUES = { kinds: ["regression"], reads: "values", loss: "squared" } as const;

const DEFINED = {
  f1: {
    ...SHARE,
    ...OF_CLASSES,
    kinds: ["binary"],
    means: "balances finding the positive rows against raising false alarms",
    named: /(?<!macro (averaged? )?)\bf ?(1|score|measure)\b(?! (score )?macro)/,
    measure: (y, given, width, rows) => f1(y, given, width, rows?.weights, 1),
    sklearn: "f1_score(truth, answers, sample_weight=weights)",
    tuneRule: (counts) => classF1(counts, 1),
    restsOn: "positives",
  },
  f1_macro: {
    ...SHARE,
    ...OF_CLASSES,
    means: "balances finding a class against raising false alarms, with every class counting alike",
    named: /\b(macro (averaged? )?)?f ?(1|score|measure)( score)?( macro)?\b/,
    measure: (y, given, width, rows) => f1(y, given, width, rows?.weights),
    sklearn: 'f1_score(truth, answers, average="macro", sample_weight=weights)',
    tuneRule: macroF1,
    restsOn: "classes",
    hidesNoise: true,
  },
  accuracy: {
    ...SHARE,
    ...OF_CLASSES,
    means: "is the share of rows that it gets right",
    named: /(?<!balanced )\b(accuracy|acc)\b/,
    everyday: /\bwith (\w+ ){0,3}$/,
    measure: (y, given, _, rows) => mean(y.length, rows?.weights, (i) => (given[i] === y[i] ? 1 : 0)),
    sklearn: "accuracy_score(truth, answers, sample_weight=weights)",
  },
  balanced_accuracy: {
    ...SHARE,
    ...OF_CLASSES,
    means: "is the share of rows that it gets right, with every class counting alike",
    named: /\b(balanced acc(uracy)?|(macro( averaged?)?|unweighted average) recall|recall macro)\b/,
    measure: (y, given, width, rows) => balancedAccuracy(y, given, width, rows?.weights),
    sklearn: "balanced_accuracy_score(truth, answers, sample_weight=weights)",
    tuneRule: meanRecall,
    restsOn: "classes",
    hidesNoise: true,
  },
  mcc: {
    ...AGREEMENT,
    ...OF_CLASSES,
    means: "is the correlation of its answers with the truth",
    named: /\b(mcc|matthew ?s?( correlation( coefficient)?| corrcoef)|matthews)\b/,
    measure: (y, given, width, rows) => mcc(y, given, width, rows?.weights),
    sklearn: "matthews_corrcoef(truth, answers, sample_weight=weights)",
    tuneRule: (counts) => correlation(counts).score,
    restsOn: "classes",
  },
  qwk: {
    ...AGREEMENT,
    ...OF_CLASSES,
    means: "is how well its grades agree with the true ones, a near miss costing less than a far one",
    named: /\b(qwk|quadratic(ally)? (weighted )?(cohen ?s? )?kappa|kappa (score )?with quadratic weights)\b/,
    measure: (y, given, _, rows) => kappa(y, given, rows?.weights),
    sklearn:
      'cohen_kappa_score(truth, answers, labels=range(len(CLASSES)), weights="quadratic", sample_weight=weights)',
    loss: "ordinal",
    tuneRule: "score",
  },
  roc_auc: {
    ...SHARE,
    ...OF_PROBABILITIES,
    means: "is how often it ranks a row of the class above a row that is not",
    named:
      /\b(roc ?auc|auc roc|(?<!(pr|recall) )auc(?! pr\b)|auroc|area under (the )?(roc|curve|receiver)|normali[sz]ed gini|gini(?! impurity))\b/,
    measure: (y, given, width, rows) => auc(y, given, width, rows?.weights),
    sklearn: "roc_auc_score(truth, predictions, sample_weight=weights)",
    sklearnPerClass:
      "np.mean([roc_auc_score(truth == k, predictions[:, k], sample_weight=weights) for k in np.unique(truth)])",
    restsOn: "classes",
  },
  average_precision: {
    ...SHARE,
    ...OF_PROBABILITIES,
    means: "is how few false alarms come before the true ones, with the rows ranked by their probability",
    named:
      /\b(average precision(?! (at )?(\d|k\b))|(pr|precision recall) ?auc|auc ?pr|auprc|area under (the )?(pr|precision recall))\b/,
    measure: (y, given, width, rows) => averagePrecision(y, given, width, rows?.weights),
    sklearn: "average_precision_score(truth, predictions, sample_weight=weights)",
    sklearnPerClass:
      "np.mean([average_precision_score(truth == k, predictions[:, k], sample_weight=weights) for k in np.unique(truth)])",
    restsOn: "positives",
  },
  log_loss: {
    ...ERROR,
    ...OF_PROBABILITIES,
    means: "is how little probability it gives to the truth, a confident mistake costing most",
    named: /\b(m?log(arithmic)? ?loss|cross ?entropy)\b/,
    measure: (y, given, width, rows) => logLoss(y, given, width, rows?.weights),
    sklearn: "log_loss(truth, predictions, labels=range(len(CLASSES)), sample_weight=weights)",
  },
  rmsle: {
    ...ERROR,
    ...OF_VALUES,
    means: "is the typical error as a share of the value: 0.1 is about 10%",
    named:
      /\b((mc)?r?msle|(root )?mean squared? log(arithmic)? error|(root mean squared? error( rmse)?|rmse) (between|of|on) (the )?(natural )?log(arithm)?s?)\b/,
    measure: (y, given, _, rows) => root(meanLoss("squared_log", y, given, rows?.weights)),
    sklearn: "root_mean_squared_log_error(truth, answers, sample_weight=weights)",
    loss: "squared_log",
  },
  rmse: {
    ...ERROR,
    ...OF_VALUES,
    means: "is the typical error in the units of the target, with large errors counting extra",
    named: /\b((mc)?rmse|root (of the )?mean squared? (error|deviation))\b/,
    measure: (y, given, _, rows) => root(meanLoss("squared", y, given, rows?.weights)),
    sklearn: "root_mean_squared_error(truth, answers, sample_weight=weights)",
  },
  mse: {
    ...ERROR,
    ...OF_VALUES,
    means: "is the mean of the squared errors",
    named: /(?<!root (of the )?)\b(mse|mean squared? error)\b/,
    measure: (y, given, _, rows) => meanLoss("squared", y, given, rows?.weights),
    sklearn: "mean_squared_error(truth, answers, sample_weight=weights)",
  },
  mae: {
    ...ERROR,
    ...OF_VALUES,
    means: "is the average error in the units of the target",
    named: /\b(mae|mean absolute error)\b/,
    measure: (y, given, _, rows) => meanLoss("absolute", y, given, rows?.weights),
    sklearn: "mean_absolute_error(truth, answers, sample_weight=weights)",
    loss: "absolute",
  },
  mape: {
    ...ERROR,
    ...OF_VALUES,
    means: "is the average error as a share of the true value: 0.1 is 10%",
    named: /(?<!symmetric(al)? )\b(mape|mean absolute percent(age)? error)\b/,
    measure: (y, given, _, rows) => meanLoss("relative", y, given, rows?.weights),
    sklearn:
      "mean_absolute_percentage_error(truth, answers, sample_weight=(truth != 0) * (1 if weights is None else weights))",
    loss: "relative",
    lopsided: true,
  },
  smape: {
    ...ERROR,
    ...OF_VALUES,
    max: 200,
    means: "is the average error as a percentage of the value",
    named: /\b(smape|symmetric(al)? (mape|mean absolute percent(age)? error))\b/,
    measure: (y, given, _, rows) => meanLoss("symmetric_relative", y, given, rows?.weights),
    sklearn: "np.average(200 * abs(truth - answers) / (abs(truth) + abs(answers)).clip(1e-300), weights=weights)",
    loss: "symmetric_relative",
    lopsided: true,
  },
  r2: {
    ...OF_VALUES,
    better: "higher",
    min: -Infinity,
    max: 1,
    means: "is the share of the variation in the target that it explains",
    named: /\b(r ?2|r squared?|coefficient of determination)\b/,
    measure: (y, given, _, rows) => r2(y, given, rows?.weights),
    sklearn: "r2_score(truth, answers, sample_weight=weights)",
  },
} satisfies Record<string, BuiltIn>;

function meanAveragePrecision(top: number): BuiltIn {
  return {
    ...SHARE,
    kinds: ["multiclass"],
    reads: "ranking",
    loss: "log",
    top,
    means: `is how high the true class stands among its ${top} answers`,
    named: new RegExp(`\\b(map|(mean )?average precision) ?(at )?${top}\\b`),
    measure: (y, given, width, rows) => reciprocalRank(top, y, given, width, rows?.weights),
    sklearn: `np.average(((-predictions).argsort(kind="stable")[:, :${top}] == truth[:, None]) @ (1 / np.arange(1, min(${top}, len(CLASSES)) + 1)), weights=weights)`,
  };
}

export const METRICS: Record<keyof typeof DEFINED, BuiltIn> = DEFINED;
export const METRIC_NAMES = Object.keys(METRICS) as (keyof typeof DEFINED)[];

/** What script mode asks for until a script prints a score of its own choosing. */
export const FALLBACK_METRIC: Metric = "f1";

export function builtIn(metric: Metric): BuiltIn {
  const top = /^map@(\d+)$/.exec(metric)?.[1];
  if (top) return meanAveragePrecision(Number(top));
  if (!Object.hasOwn(METRICS, metric)) throw new Error(`There is no metric ${metric}`);
  return METRICS[metric as keyof typeof DEFINED];
}

export function metricOf({ metric, custom, scorer }: Judged): MetricFacts {
  if (scorer || !custom) return scorer ?? builtIn(metric);
  const kinds = [...OF_CLASSES.kinds, ...(custom.reads === "probabilities" ? [] : OF_VALUES.kinds)];
  return { ...custom, kinds, min: custom.min ?? -Infinity, max: custom.max ?? Infinity };
}

/** Whether the decision rule comes before `measure`. */
export function readsAnswers({ reads }: MetricFacts): boolean {
  return reads === "classes" || reads === "values";
}

/** How much better `score` is than `other`; negative where it is worse. */
export function gain(judged: Judged, score: number, other: number): number {
  return metricOf(judged).better === "higher" ? score - other : other - score;
}

/** How far a score is from perfect: without end, where nobody knows what perfect is. */
export function distanceFromPerfect(judged: Judged, score: number): number {
  const { better, min, max } = metricOf(judged);
  return better === "higher" ? max - score : score - min;
}

function inWords(text: string): string {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, " ");
}

/** The metrics that a text could name. "map 3" alone is everyday speech. */
function namesFor(text: string): Metric[] {
  const tops = text.matchAll(/(?:map|average[\s_-]precision)[\s_{}\\-]*(?:@|at)[\s_{}-]*([1-9]\d{0,3})\b/gi);
  return [...METRIC_NAMES, ...Array.from(tops, ([, top]) => `map@${top}`)];
}

/** The metric that `--metric` means by a name or its usual spellings, such as `AUC` or `mean_absolute_error`. */
export function metricNamed(spelling: string): Metric | undefined {
  const words = inWords(spelling)
    .trim()
    .replace(/^(mean column ?wise|multi ?class|binary|categorical) /, "");
  const wholly = (metric: Metric) => new RegExp(`^(?:${builtIn(metric).named.source})( score)?$`).test(words);
  return namesFor(spelling).find(wholly);
}

/**
 * The first metric that a goal asks for, of those that suit the task. With no `kind` the task is unknown: only a goal
 * that names one metric then settles it, and "with good accuracy" is taken as everyday speech.
 */
export function metricInGoal(goal: string, kind?: MetricFacts["kinds"][number]): Metric | undefined {
  const text = inWords(goal);
  const found: { metric: Metric; at: number; end: number }[] = [];
  for (const metric of namesFor(goal)) {
    const { kinds, named, everyday } = builtIn(metric);
    const match = named.exec(text);
    if (!match || (kind && !kinds.includes(kind))) continue;
    const [at, end] = [match.index, match.index + match[0].length];
    const before = text.slice(Math.max(0, at - 40), at);
    const meant = (kind || !everyday?.test(before)) && !/\b(not|than|instead of) (the |by )?$/.test(before);
    if (meant && !found.some((other) => at < other.end && other.at < end)) found.push({ metric, at, end });
  }
  return kind || found.length === 1 ? found.sort((a, b) => a.at - b.at)[0]?.metric : undefined;
}
