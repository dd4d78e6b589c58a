// Under --order, drift too makes cross-validation beat the sealed rows. These tell a leak from it.
import { argmax, median, sum, tabulate } from "../../arrays.ts";
import type { Predictions } from "../metrics/catalog.ts";
import { byTarget } from "../outputs/several.ts";
import { type Evaluation, type Sample, selectRows, standardError } from "./evaluation.ts";
import { BOUND } from "./sealed.ts";
import { sealedRows } from "./split.ts";

/** No model that was fitted to shuffled labels removes this share of a constant's error by luck. */
const KNOWING = 0.5;

/** The share of the best constant's error that the predictions remove, by Brier score or absolute error. */
function skill(evaluation: Evaluation, sample: Sample, predictions: Predictions): { share: number; noise: number } {
  const each = byTarget(evaluation).map(({ part, take }) =>
    skill(part, selectRows(part.labels, sample.rows), take(predictions)),
  );
  const mean = (key: "share" | "noise") => sum(each.map((one) => one[key])) / each.length;
  if (each.length > 0) return { share: mean("share"), noise: mean("noise") };
  const { output, width } = evaluation;
  const { y } = sample;
  const [own, constant] = [new Float64Array(y.length), new Float64Array(y.length)];
  const power = output.continuous ? 1 : 2;
  for (let column = 0; column < width; column++) {
    const truth = width === 1 ? y : y.map((label) => Number(label === column));
    const centre = power === 1 ? median([...truth]) : sum(truth) / y.length;
    for (let i = 0; i < y.length; i++) {
      own[i] += Math.abs(predictions[i * width + column] - truth[i]) ** power;
      constant[i] += Math.abs(centre - truth[i]) ** power;
    }
  }
  const total = sum(constant);
  if (total === 0) return { share: 0, noise: 0 };
  const share = 1 - sum(own) / total;
  const influence = tabulate(y.length, (i) => ((1 - share) * constant[i] - own[i]) / total);
  return { share, noise: standardError(sample, influence) };
}

function validRows({ split, rows, starts }: Evaluation, fold: number): Int32Array {
  return split.single ? rows : rows.subarray(starts[fold], starts[fold + 1]);
}

/** Of each fit's predictions for its own rows, which are the best. */
export function sharpestFold(evaluation: Evaluation, folds: Predictions[]): number {
  return argmax(
    folds.map(
      (valid, fold) => skill(evaluation, selectRows(evaluation.labels, validRows(evaluation, fold)), valid).share,
    ),
  );
}

/**
 * Whether a model that was fitted to a fold's labels in shuffled order knows that fold's answers all the same. A rule
 * that needs no fitting does, but it is about as good on the sealed rows.
 */
export function knowsAnswers(
  evaluation: Evaluation,
  fold: number,
  shuffled: Record<"valid" | "sealed", Predictions>,
): boolean {
  const { share, noise } = skill(
    evaluation,
    selectRows(evaluation.labels, validRows(evaluation, fold)),
    shuffled.valid,
  );
  const sealed = skill(evaluation, selectRows(evaluation.labels, sealedRows(evaluation.split)), shuffled.sealed);
  return share > Math.max(KNOWING, BOUND * noise) && sealed.share < share / 2;
}
