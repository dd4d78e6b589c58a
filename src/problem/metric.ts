export type TaskKind = "binary" | "multiclass" | "regression";

interface MetricFacts {
  better: "higher" | "lower";
  min: number;
  max: number;
  kinds: readonly TaskKind[];
  /** How people name it, in a text of lower-case words with single spaces between them. */
  named: RegExp;
}

const SHARE = { better: "higher", min: 0, max: 1 } as const;
const ERROR = { better: "lower", min: 0, max: Infinity } as const;

export const METRICS = {
  f1: { ...SHARE, kinds: ["binary"], named: /(?<!macro (averaged? )?)\bf ?(1|score|measure)\b(?! (score )?macro)/ },
  f1_macro: { ...SHARE, kinds: ["binary", "multiclass"], named: /\bf ?(1|score|measure)\b/ },
  accuracy: { ...SHARE, kinds: ["binary", "multiclass"], named: /(?<!balanced )\baccuracy\b/ },
  roc_auc: {
    ...SHARE,
    kinds: ["binary", "multiclass"],
    named: /\b(roc ?auc|(?<!pr )auc|auroc|area under (the )?(roc|curve|receiver))\b/,
  },
  log_loss: { ...ERROR, kinds: ["binary", "multiclass"], named: /\b(log(arithmic)? ?loss|cross entropy)\b/ },
  rmse: { ...ERROR, kinds: ["regression"], named: /\b(r?mse|(root )?mean squared? error)\b/ },
  mae: { ...ERROR, kinds: ["regression"], named: /\b(mae|mean absolute error)\b/ },
  rmsle: { ...ERROR, kinds: ["regression"], named: /\b(r?msle|(root )?mean squared? log(arithmic)? error)\b/ },
  r2: {
    better: "higher",
    min: -Infinity,
    max: 1,
    kinds: ["regression"],
    named: /\b(r ?2|r squared?|coefficient of determination)\b/,
  },
} as const satisfies Record<string, MetricFacts>;

export type Metric = keyof typeof METRICS;
export const METRIC_NAMES = Object.keys(METRICS) as [Metric, ...Metric[]];

export const DEFAULT_METRIC: Record<TaskKind, Metric> = { binary: "f1", multiclass: "f1_macro", regression: "rmse" };

/**
 * The first metric that a goal asks for, of those that suit the task. With no `kind` the task is unknown: only a goal
 * that names one metric then settles it, and "with good accuracy" is taken as everyday speech.
 */
export function metricInGoal(goal: string, kind?: TaskKind): Metric | undefined {
  const text = goal
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, " ");
  const found = new Map<number, Metric>();
  for (const [metric, { kinds, named }] of Object.entries(METRICS) as [Metric, MetricFacts][]) {
    const at = text.search(named);
    const before = text.slice(Math.max(0, at - 40), at);
    const everyday = !kind && metric === "accuracy" && /\bwith (\w+ ){0,3}$/.test(before);
    const meant = !everyday && !/\b(not|than|instead of) (the |by )?$/.test(before);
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
  return METRICS[metric].better === "higher" ? 1 - score : score;
}
