// The score that needs no model: that of the one answer which does best on the validation rows, given for every row.
import { median, sum, tabulate } from "../../arrays.ts";
import { gain, readsAnswers } from "../metrics/catalog.ts";
import { byTarget, meanPredictions } from "../outputs/several.ts";
import { type Evaluation, measureSample, type Sample, selectRows } from "./evaluation.ts";

/** Of many classes only the commonest can be the best guess. */
const MOST_TRIED = 3;

/** `answer` is the class or the value. It is absent for several targets, and where the guess is each class's share. */
export function scoreGuess(evaluation: Evaluation, rows: Int32Array): { score: number; answer?: string | number } {
  const { labels, scorer } = evaluation;
  const parts = labels.several ? byTarget(evaluation).map(({ part }) => part) : [evaluation];
  const guess = parts.flatMap(bestGuess);
  const score = scoreOf(evaluation, selectRows(labels, rows), guess);
  if (labels.several || !readsAnswers(scorer)) return { score };
  return { score, answer: labels.classes[guess[0]] ?? guess[0] };
}

function scoreOf(evaluation: Evaluation, sample: Sample, guess: number[]): number {
  const given = tabulate(sample.rows.length * guess.length, (i) => guess[i % guess.length]);
  return measureSample(evaluation, sample, given).score;
}

function bestGuess(part: Evaluation): number[] {
  const { labels, output, scorer, y, counts } = part;
  if (!readsAnswers(scorer)) return meanPredictions({ ...labels, y });
  const tried = output.continuous
    ? [sum(y) / y.length, median([...y]), Math.expm1(sum(y.map(Math.log1p)) / y.length)]
    : [...counts.keys()].sort((a, b) => counts[b] - counts[a]).slice(0, MOST_TRIED);
  const [best] = tried
    .filter(Number.isFinite)
    .map((answer) => ({ answer, score: scoreOf(part, part, [answer]) }))
    .sort((a, b) => gain(part, b.score, a.score));
  return [best.answer];
}
