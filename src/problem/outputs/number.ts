import { countBelow, tabulate } from "../../arrays.ts";
import { quantile } from "../../data/table/sample.ts";
import { named, rounded } from "../../data/table/words.ts";
import { UserFault } from "../../faults.ts";
import { counted } from "../../text.ts";
import { type MetricFacts, metricOf } from "../metrics/catalog.ts";
import { mixedLoss, type ValueLoss } from "../metrics/values.ts";
import type { Output } from "./output.ts";
import { valueChooser } from "./tune-rule.ts";

/** Such a metric compares log(1 + value), so neither labels nor answers may be negative. */
const onLogScale = ({ loss }: MetricFacts) => loss === "squared_log";
const logScale = (value: number) => Math.log1p(Math.max(0, value));

export const number: Output = {
  scoredAs: "regression",
  defaultMetric: "rmse",
  continuous: true,
  hasPositive: false,
  width: () => 1,

  check: ({ subject, words }) => refuseWords(subject, words),
  async encode({ subject, numbers }, judged) {
    const [{ metric }, facts] = [judged, metricOf(judged)];
    const { y, strays } = await numbers();
    refuseWords(subject, strays);
    if (onLogScale(facts) && y.some((value) => value < 0)) {
      throw new UserFault(`${subject} has negative values, which ${metric} cannot score. Use --metric rmse or mae.`);
    }
    const zeros = facts.loss === "relative" ? y.filter((value) => value === 0).length : 0;
    const unscored = `${metric} leaves out ${counted(zeros, "row")} whose target is 0, since no error is a share of 0.`;
    return { classes: [], y, warnings: zeros > 0 ? [unscored] : [] };
  },
  describe: () => "regression",
  profile(y, _classes, cells) {
    const sorted = y.toSorted();
    const mean = sorted.reduce((sum, value) => sum + value, 0) / sorted.length;
    const power = (p: number) => sorted.reduce((sum, value) => sum + (value - mean) ** p, 0) / sorted.length;
    const shape = `skew ${(power(3) / power(2) ** 1.5 || 0).toFixed(1)}${sorted[0] >= 0 ? ", never negative" : ""}`;
    return `a number, ${shape}${cells ? `; ${describeRange(sorted)}` : ""}`;
  },
  /** By bands of the target. */
  stratify(y, _classes, units) {
    const size = Math.min(y.length, 10_000);
    const sample = tabulate(size, (i) => y[Math.floor((i * y.length) / size)]).sort();
    const strata = Math.min(20, Math.ceil(units / 20));
    const edges = tabulate(strata - 1, (band) => sample[Math.floor(((band + 1) * size) / strata)]);
    return { stratum: new Int32Array(y.map((value) => countBelow(edges, value))), strata };
  },

  ruleChooser: valueChooser,
  lossInput: (_folds, predictions) => new Float64Array(predictions),
  blendLoss: (folds, ...mixture) => mixedLoss(folds.scorer.loss as ValueLoss, folds, ...mixture),
  // Squared errors are ruled by a few rows, which would leave the test blind.
  guard: (_metric, scorer) => ({ metric: "mae", scale: onLogScale(scorer) ? logScale : (value) => value }),
  rowError: (scorer) => ({
    name: onLogScale(scorer) ? "mean log error" : "mean error",
    of: (answer, truth) => Math.abs(onLogScale(scorer) ? logScale(answer) - logScale(truth) : answer - truth),
    show: (mean) => String(Number(mean.toPrecision(3))),
  }),

  probabilityColumns: () => [],
};

function refuseWords(subject: string, words: string[]): void {
  if (words.length === 0) return;
  throw new UserFault(
    `${subject} holds ${named(words, 5)}, but regression needs numbers. Mend or blank those cells, or add --task multiclass to predict classes.`,
  );
}

export function describeRange(sorted: Float64Array): string {
  return `min ${rounded(sorted[0])}, median ${rounded(quantile(sorted, 0.5))}, max ${rounded(quantile(sorted, 1))}`;
}
