export type TaskKind = "binary" | "multiclass" | "regression";

interface MetricFacts {
  better: "higher" | "lower";
  min: number;
  max: number;
  kinds: readonly TaskKind[];
}

const SHARE = { better: "higher", min: 0, max: 1 } as const;
const ERROR = { better: "lower", min: 0, max: Infinity } as const;

export const METRICS = {
  f1: { ...SHARE, kinds: ["binary"] },
  f1_macro: { ...SHARE, kinds: ["binary", "multiclass"] },
  accuracy: { ...SHARE, kinds: ["binary", "multiclass"] },
  roc_auc: { ...SHARE, kinds: ["binary", "multiclass"] },
  log_loss: { ...ERROR, kinds: ["binary", "multiclass"] },
  rmse: { ...ERROR, kinds: ["regression"] },
  mae: { ...ERROR, kinds: ["regression"] },
  rmsle: { ...ERROR, kinds: ["regression"] },
  r2: { better: "higher", min: -Infinity, max: 1, kinds: ["regression"] },
} as const satisfies Record<string, MetricFacts>;

export type Metric = keyof typeof METRICS;

export const DEFAULT_METRIC: Record<TaskKind, Metric> = { binary: "f1", multiclass: "f1_macro", regression: "rmse" };

/** How much better `score` is than `other`; negative where it is worse. */
export function gain(metric: Metric, score: number, other: number): number {
  return METRICS[metric].better === "higher" ? score - other : other - score;
}

/** How far a score is from perfect. */
export function errorOf(metric: Metric, score: number): number {
  return METRICS[metric].better === "higher" ? 1 - score : score;
}
